add_executable(bench_draw contest.c scenes.c)
target_compile_definitions(bench_draw PRIVATE _GNU_SOURCE SHADERS="${CMAKE_CURRENT_SOURCE_DIR}/shaders")
target_compile_options(bench_draw PRIVATE ${REFRACT_WARNINGS} -O2)
target_link_libraries(bench_draw PRIVATE refract_core)
