# The refract command. It sees only the public headers.
find_package(PNG REQUIRED)
find_path(YAML_INCLUDE_DIR yaml.h REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)

file(GLOB command_sources CONFIGURE_DEPENDS */*.c pipeline/*/*.c)
add_library(refract_command STATIC ${command_sources})
target_include_directories(refract_command PUBLIC .)
target_include_directories(refract_command SYSTEM PRIVATE ${YAML_INCLUDE_DIR} ${JANSSON_INCLUDE_DIR})
target_compile_definitions(refract_command PUBLIC _GNU_SOURCE)
target_compile_options(refract_command PRIVATE ${REFRACT_WARNINGS})
target_link_libraries(refract_command PUBLIC refract_core PNG::PNG ${YAML_LIBRARY} ${JANSSON_LIBRARY})

add_executable(refract main.c)
set_target_properties(refract PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(refract PRIVATE ${REFRACT_WARNINGS})
target_link_libraries(refract PRIVATE refract_command)

# The command looks for the HLSL header in include/ and ../include/.
configure_file(${PROJECT_SOURCE_DIR}/include/refract/debug.hlsli ${PROJECT_BINARY_DIR}/include/refract/debug.hlsli COPYONLY)
