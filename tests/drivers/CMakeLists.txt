# Vulkan drivers that stand in for GPUs. scripts/as-driver runs a command with one.
function(add_driver name)
    add_library(driver_${name} MODULE shim.c ${name}.c ${ARGN})
    target_compile_options(driver_${name} PRIVATE -Wall)
    target_link_libraries(driver_${name} PRIVATE ${CMAKE_DL_LIBS})
    file(GENERATE OUTPUT ${name}.json CONTENT "{\"file_format_version\": \"1.0.0\", \"ICD\": {
        \"library_path\": \"./$<TARGET_FILE_NAME:driver_${name}>\", \"api_version\": \"1.3.0\"}}\n")
endfunction()

add_driver(limited profiles.c)
add_driver(compile_only)
