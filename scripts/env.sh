# shellcheck shell=bash
# Source this to use the programs that set-up installs in .tools/: the Vulkan loader, lavapipe, the validation layer,
# SPIRV-Tools and ptxas.
refract_tools=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.tools
if [ -d "$refract_tools/conda-meta" ]; then
    export PATH="$PATH:$refract_tools/bin"
    export REFRACT_VULKAN_LOADER="$refract_tools/lib/libvulkan.so.1"
    export REFRACT_SPIRV_TOOLS="$refract_tools/lib/libSPIRV-Tools-shared.so"
    export VK_DRIVER_FILES="$refract_tools/share/vulkan/icd.d/lvp_icd.$(uname -m).json"
    export VK_LAYER_PATH="$refract_tools/share/vulkan/explicit_layer.d"
    # The prefix's libraries would hide the system's, so only two go on the path: the layer, whose manifest gives no
    # folder, and the newer libstdc++ that it and lavapipe need even in a process that has loaded LLVM or Embree.
    mkdir -p "$refract_tools/lib/exported"
    for refract_library in libVkLayer_khronos_validation.so libstdc++.so.6; do
        [ -L "$refract_tools/lib/exported/$refract_library" ] || ln -s "../$refract_library" "$refract_tools/lib/exported/"
    done
    export LD_LIBRARY_PATH="$refract_tools/lib/exported${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
unset refract_tools refract_library
