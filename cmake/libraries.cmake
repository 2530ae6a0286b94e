# refract::refract (shared) and refract::static. Both are made of refract_core's objects, and define only public symbols.

add_library(refract_shared SHARED $<TARGET_OBJECTS:refract_core>)
add_dependencies(refract_shared refract_core)
target_link_libraries(refract_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
set_target_properties(refract_shared PROPERTIES EXPORT_NAME refract VERSION ${PROJECT_VERSION} SOVERSION 0)

# An archive knows nothing of visibility, so the objects become one, in which the hidden symbols can be local.
# That needs machine code, not the bitcode of link-time optimisation.
set_target_properties(refract_core PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
if(CMAKE_C_FLAGS MATCHES -flto)
    target_compile_options(refract_core PRIVATE -fno-lto)
endif()
add_custom_command(OUTPUT refract.o
    COMMAND ${CMAKE_LINKER} -r -o refract.o $<TARGET_OBJECTS:refract_core>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden refract.o
    DEPENDS refract_core $<TARGET_OBJECTS:refract_core>
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(refract_static STATIC ${PROJECT_BINARY_DIR}/refract.o)
target_link_libraries(refract_static INTERFACE -pthread ${CMAKE_DL_LIBS} m)
set_target_properties(refract_static PROPERTIES EXPORT_NAME static)

foreach(library refract_shared refract_static)
    set_target_properties(${library} PROPERTIES OUTPUT_NAME refract LINKER_LANGUAGE C)
    target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
add_library(refract::refract ALIAS refract_shared)
add_library(refract::static ALIAS refract_static)

# A project that includes Refract builds only what it uses.
if(NOT top_level AND NOT REFRACT_INSTALL)
    set_target_properties(refract_core refract_shared refract_static PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
