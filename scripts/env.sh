# shellcheck shell=bash
# Source this to use the programs that set-up installs in .tools/: the Vulkan loader, lavapipe, the validation layer
# and SPIRV-Tools. The prefix's lib/ stays off the library path, since its libraries would hide the system's.
refract_tools=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.tools
if [ -d "$refract_tools" ]; then
    export PATH="$PATH:$refract_tools/bin"
    export REFRACT_VULKAN_LOADER="$refract_tools/lib/libvulkan.so.1"
    export REFRACT_SPIRV_TOOLS="$refract_tools/lib/libSPIRV-Tools-shared.so"
    export VK_DRIVER_FILES="$refract_tools/share/vulkan/icd.d/lvp_icd.$(uname -m).json"
    # The layer's manifest names its library without a folder. The loader's own run path finds it.
    export VK_LAYER_PATH="$refract_tools/share/vulkan/explicit_layer.d"
    # They need the prefix's newer libstdc++, even in a process that has already loaded LLVM or Embree.
    mkdir -p "$refract_tools/lib/cxx"
    [ -e "$refract_tools/lib/cxx/libstdc++.so.6" ] || ln -s ../libstdc++.so.6 "$refract_tools/lib/cxx/"
    export LD_LIBRARY_PATH="$refract_tools/lib/cxx${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
unset refract_tools
