# Each NAME/NAME.c is a program, build/examples/NAME, that uses only the public API.
find_package(PNG REQUIRED)

file(GLOB example_sources CONFIGURE_DEPENDS */*.c)
foreach(source ${example_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_compile_options(${name} PRIVATE ${REFRACT_WARNINGS})
    target_link_libraries(${name} PRIVATE refract_core PNG::PNG)
endforeach()
