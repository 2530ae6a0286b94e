cmake_minimum_required(VERSION 3.20)
project(refract VERSION 0.1.0 LANGUAGES C)

option(REFRACT_TESTS "Build the tests, examples and benchmarks" OFF)
option(REFRACT_WERROR "Treat warnings in the library and the command as errors" OFF)
option(REFRACT_FUZZ "With Clang: build everything under ASan and UBSan, and link the tests' fuzzers with libFuzzer" OFF)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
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
find_path(LLVM_C_INCLUDE_DIR llvm-c/Core.h HINTS /usr/lib/llvm-22/include)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
add_library(refract_core STATIC ${library_sources})
set_target_properties(refract_core PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
target_include_directories(refract_core PUBLIC include PRIVATE src)
target_include_directories(refract_core SYSTEM PRIVATE ${LLVM_C_INCLUDE_DIR})
target_compile_definitions(refract_core PRIVATE _GNU_SOURCE RF_VERSION="${PROJECT_VERSION}")
# Folding and the interpreter define results, so the C compiler may not fuse their arithmetic.
target_compile_options(refract_core PRIVATE ${REFRACT_WARNINGS} -ffp-contract=off -fno-math-errno
    -fno-semantic-interposition)
target_link_libraries(refract_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)

if(EXISTS ${PROJECT_SOURCE_DIR}/cli/CMakeLists.txt)
    add_subdirectory(cli)
endif()
if(REFRACT_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(examples)
    add_subdirectory(bench/rays)
endif()
