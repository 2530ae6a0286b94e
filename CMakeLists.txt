cmake_minimum_required(VERSION 3.20)
project(refract VERSION 0.1.0 DESCRIPTION "Compile a Direct3D 12 shader once and run it anywhere" LANGUAGES C)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)

option(REFRACT_COMMAND "Build the command, which needs libyaml, libpng and Jansson" ${top_level})
option(REFRACT_INSTALL "Add the rules for installing and packaging" ${top_level})
option(REFRACT_LLVM "Build the cpu, PTX and AMDGCN targets and their devices, if LLVM 22's headers are found" ON)
option(REFRACT_VULKAN "Build the vulkan device, if Vulkan's headers are found" ON)
option(REFRACT_TESTS "Build the tests, examples and benchmarks" OFF)
option(REFRACT_WERROR "Treat warnings in the library and the command as errors" OFF)
option(REFRACT_FUZZ "With Clang: build everything under ASan and UBSan, and link the tests' fuzzers with libFuzzer" OFF)

if(top_level)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    if(NOT CMAKE_BUILD_TYPE)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
    endif()
endif()
set(CMAKE_C_STANDARD 11)
string(REPLACE "-O3" "-O2" CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")

set(REFRACT_WARNINGS -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes -Wmissing-prototypes
    -Wvla -Wformat=2 -Wundef -Wno-missing-field-initializers $<$<BOOL:${REFRACT_WERROR}>:-Werror>)

if(REFRACT_FUZZ)
    # Clang counts NULL + 0, which is how every empty array ends, as a pointer overflow.
    add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=pointer-overflow
        -fno-sanitize-recover=all -DRF_SANITIZED)
    add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
include(cmake/dependencies.cmake)

# All of the library with its internal symbols, for the command and the tests. Users get cmake/libraries.cmake's two.
add_library(refract_core STATIC ${library_sources})
set_target_properties(refract_core PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_include_directories(refract_core PUBLIC include PRIVATE src)
target_include_directories(refract_core SYSTEM PRIVATE ${dependency_headers})
target_compile_definitions(refract_core PRIVATE _GNU_SOURCE RF_VERSION="${PROJECT_VERSION}")
# Folding and the interpreter define results, so the C compiler may not fuse their arithmetic.
target_compile_options(refract_core PRIVATE ${REFRACT_WARNINGS} -ffp-contract=off -fno-math-errno
    -fno-semantic-interposition)
# The rasteriser has its own vectors. GCC would also gather its counters into some, which costs more than it saves.
file(GLOB_RECURSE raster_sources src/raster/*.c)
set_source_files_properties(${raster_sources} PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
# The interpreter spends its time in these loops over lanes, which -O2 alone leaves scalar. Nothing reads the FP flags.
set_source_files_properties(src/ir/evaluate_rows.c PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-trapping-math")
target_link_libraries(refract_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
file(GLOB_RECURSE digested_files CONFIGURE_DEPENDS src/*.[ch] src/*.def include/*)
add_custom_command(OUTPUT generated/source_digest.h
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=generated/source_digest.h
        -P ${PROJECT_SOURCE_DIR}/cmake/source_digest.cmake
    DEPENDS ${digested_files} cmake/source_digest.cmake VERBATIM)
set_source_files_properties(src/devices/stored_kernel.c PROPERTIES
    INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/generated/source_digest.h)
include(cmake/libraries.cmake)

if(REFRACT_COMMAND OR REFRACT_TESTS)
    add_subdirectory(cli)
endif()
if(REFRACT_INSTALL)
    include(cmake/install.cmake)
endif()
if(REFRACT_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(examples)
    add_subdirectory(bench/draw)
    add_subdirectory(bench/rays)
endif()
