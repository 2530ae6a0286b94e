# A user's project: use.c as C and as C++, against each library, from an installation or from the git URL in REFRACT_URL.
cmake_minimum_required(VERSION 3.20)
project(user C CXX)

if(REFRACT_URL)
    include(FetchContent)
    FetchContent_Declare(refract GIT_REPOSITORY ${REFRACT_URL} GIT_TAG main)
    FetchContent_MakeAvailable(refract)
else()
    find_package(refract 0.1 REQUIRED)
endif()

configure_file(use.c use.cpp COPYONLY)
foreach(library refract static)
    foreach(language c cpp)
        add_executable(${library}_${language} use.${language})
        target_link_libraries(${library}_${language} PRIVATE refract::${library})
    endforeach()
endforeach()
