add_executable(bench_rays rays.c)
target_compile_definitions(bench_rays PRIVATE _GNU_SOURCE SHADER="${CMAKE_CURRENT_SOURCE_DIR}/shader.dxil")
target_compile_options(bench_rays PRIVATE ${REFRACT_WARNINGS} -O2)
target_link_libraries(bench_rays PRIVATE refract_core ${EMBREE_LIBRARY})
