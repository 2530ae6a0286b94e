# With REFRACT_FUZZ the harnesses are fuzzers. In any build, a test replays the inputs that once showed a fault.
function(add_harness name library wrapped)
    add_executable(fuzz_${name} fuzz_${name}.c $<IF:$<BOOL:${REFRACT_FUZZ}>,mutate.c,replay.c>)
    target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_include_directories(fuzz_${name} SYSTEM PRIVATE ${LLVM_C_INCLUDE_DIR})
    target_compile_definitions(fuzz_${name} PRIVATE _GNU_SOURCE)
    target_link_libraries(fuzz_${name} PRIVATE ${library})
    target_link_options(fuzz_${name} PRIVATE LINKER:--wrap=${wrapped} $<$<BOOL:${REFRACT_FUZZ}>:-fsanitize=fuzzer>)
    file(GLOB inputs CONFIGURE_DEPENDS inputs/${name}/*)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${inputs} ${ARGN})
endfunction()

add_harness(shader refract_core llvm_optimize ${PROJECT_SOURCE_DIR}/examples/saxpy/saxpy.dxil)
add_harness(files refract_command file_read ${PROJECT_SOURCE_DIR}/examples/pathtracer/cube.obj)
