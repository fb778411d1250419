# The settings that every target of this project shares.
function(petal_configure target)
    target_compile_features(${target} PUBLIC cxx_std_20)
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers)
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_FLAGS_RELEASE MATCHES -O3)
        # At that level GCC 12 sees faults that are not there in the standard containers.
        target_compile_options(${target} PRIVATE
            -Wno-array-bounds -Wno-maybe-uninitialized -Wno-restrict -Wno-stringop-overread)
    endif()
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_UNITY_BUILD)
        # It takes each source file of a unity build for a header.
        target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
    endif()
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endfunction()

# petal_library(NAME DIRECTORY [USES targets...] [PRIVATE targets...] [HEADERS targets...]) makes petal::NAME of a
# folder's sources, subfolders included. HEADERS are private and header-only, so an installed Petal does not need them.
function(petal_library name directory)
    cmake_parse_arguments(ARG "" "" "USES;PRIVATE;HEADERS" ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${directory}/*.cpp)
    add_library(petal_${name} STATIC ${sources})
    add_library(petal::${name} ALIAS petal_${name})
    petal_configure(petal_${name})
    set_target_properties(petal_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME ${name})
    target_include_directories(petal_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(petal_${name} PUBLIC ${ARG_USES} PRIVATE fmt::fmt ${ARG_PRIVATE} "$<BUILD_INTERFACE:${ARG_HEADERS}>")
endfunction()

# petal_program(NAME DIRECTORY targets...) makes an executable of a folder's sources.
function(petal_program name directory)
    file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
    add_executable(${name} ${sources})
    petal_configure(${name})
    target_link_libraries(${name} PRIVATE fmt::fmt ${ARGN})
endfunction()
