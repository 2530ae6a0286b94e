# Each unit/*/NAME.c is a cmocka program and a test; support/ is linked into all of them. cli/ holds the pytest tests.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(test_support PUBLIC _GNU_SOURCE TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(test_support PUBLIC -Wall -ffp-contract=off)
target_link_libraries(test_support PUBLIC refract_core ${CMOCKA_LIBRARY})

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*/*.c)
foreach(source ${unit_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(test_${name} ${source})
    target_link_libraries(test_${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND test_${name})
endforeach()

# These tests reach into the model, whose headers include LLVM's.
target_include_directories(test_cuda SYSTEM PRIVATE ${LLVM_C_INCLUDE_DIR})
target_include_directories(test_cuda_copies SYSTEM PRIVATE ${LLVM_C_INCLUDE_DIR})

# Embree is the oracle for ray tracing, and its peer in the benchmark.
find_library(EMBREE_LIBRARY embree3 REQUIRED)
target_link_libraries(test_ray_embree PRIVATE ${EMBREE_LIBRARY})

# This test has its own copy of the arena, in which every allocation is a call of malloc, and stands in for malloc.
target_sources(test_out_of_memory PRIVATE ${PROJECT_SOURCE_DIR}/src/base/job.c)
target_compile_definitions(test_out_of_memory PRIVATE RF_SANITIZED RF_VERSION="")
target_link_options(test_out_of_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=free,--wrap=mmap,--wrap=munmap
    LINKER:--wrap=pthread_create)

add_subdirectory(drivers)
add_subdirectory(fuzz)

# Debian's own Python has the packages that set-up installs.
find_program(TEST_PYTHON python3 HINTS /usr/bin)
file(GLOB command_tests CONFIGURE_DEPENDS cli/*/test_*.py)
foreach(source ${command_tests})
    get_filename_component(name ${source} NAME_WE)
    string(REPLACE "test_" "cli_" name ${name})
    add_test(NAME ${name} COMMAND ${TEST_PYTHON} -B -m pytest -q -p no:cacheprovider ${source})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT REFRACT=$<TARGET_FILE:refract>)
endforeach()
