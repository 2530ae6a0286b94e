# Finds the headers that the library is compiled against, as dependency_headers, and takes what cannot be built out of
# library_sources. LLVM and Vulkan themselves are loaded at run time.

find_path(SPIRV_INCLUDE_DIR spirv/unified1/spirv.h)
if(NOT SPIRV_INCLUDE_DIR)
    message(FATAL_ERROR "Refract needs SPIRV-Headers (Debian's spirv-headers). Install them, or set SPIRV_INCLUDE_DIR.")
endif()
set(dependency_headers ${SPIRV_INCLUDE_DIR})

# With the option REFRACT_<NAME> and the headers in `folder`, builds the sources that match `pattern`. Otherwise builds
# the files without_<name>.c, which tell callers what is missing.
function(refract_optional_part name folder pattern problem)
    string(TOUPPER REFRACT_${name} option)
    if(${option} AND folder)
        list(FILTER library_sources EXCLUDE REGEX "/without_${name}\\.c$")
        set(dependency_headers ${dependency_headers} ${folder} PARENT_SCOPE)
    elseif(REFRACT_TESTS)
        message(FATAL_ERROR "The tests need ${option}=ON, and it needs ${problem}.")
    else()
        list(FILTER library_sources EXCLUDE REGEX ${pattern})
        if(${option})
            message(WARNING "Building as with -D${option}=OFF, for lack of ${problem}.")
        endif()
    endif()
    set(library_sources ${library_sources} PARENT_SCOPE)
endfunction()

if(REFRACT_LLVM)
    find_path(LLVM_C_INCLUDE_DIR llvm-c/Core.h HINTS /usr/lib/llvm-22/include)
    set(llvm_22 "")
    if(EXISTS ${LLVM_C_INCLUDE_DIR}/llvm/Config/llvm-config.h)
        file(STRINGS ${LLVM_C_INCLUDE_DIR}/llvm/Config/llvm-config.h llvm_22 REGEX "define LLVM_VERSION_MAJOR 22$")
    endif()
    if(NOT llvm_22)
        unset(LLVM_C_INCLUDE_DIR CACHE) # so that the next run looks again
    endif()
endif()
refract_optional_part(llvm "${LLVM_C_INCLUDE_DIR}"
    "^src/(shader/compile|devices|targets)/(amdgcn|cpu|cuda|gpu|hip|llvm|ptx)[./]"
    "LLVM 22's headers (Debian's llvm-22-dev, or set LLVM_C_INCLUDE_DIR)")

if(REFRACT_VULKAN)
    find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h)
endif()
refract_optional_part(vulkan "${VULKAN_INCLUDE_DIR}" "^src/devices/vulkan/"
    "Vulkan's headers (Debian's libvulkan-dev, or set VULKAN_INCLUDE_DIR)")
