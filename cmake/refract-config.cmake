# find_package(refract) gives refract::refract, the shared library, and refract::static.
include("${CMAKE_CURRENT_LIST_DIR}/refract-targets.cmake")
