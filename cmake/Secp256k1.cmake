# Makes the target petal::secp256k1, which defines PETAL_HAS_ELLSWIFT if Petal is to speak BIP324. It is the system's
# library where that will do, and otherwise the private static library petal_secp256k1.
include(${CMAKE_CURRENT_LIST_DIR}/Secp256k1Source.cmake)

find_package(PkgConfig REQUIRED)
if(PETAL_ENCRYPTION AND NOT PETAL_FILTER_ONLY)
    set(encryption ON)
    pkg_check_modules(secp256k1 QUIET IMPORTED_TARGET GLOBAL libsecp256k1>=0.4.0)
else()
    set(encryption OFF)
    pkg_check_modules(secp256k1 REQUIRED IMPORTED_TARGET GLOBAL libsecp256k1>=0.2.0)
endif()

# Each module is optional, and its header is installed only if it was built.
if(NOT encryption OR (secp256k1_FOUND AND EXISTS "${secp256k1_INCLUDEDIR}/secp256k1_ellswift.h"
                      AND EXISTS "${secp256k1_INCLUDEDIR}/secp256k1_schnorrsig.h"))
    add_library(petal::secp256k1 INTERFACE IMPORTED GLOBAL)
    target_link_libraries(petal::secp256k1 INTERFACE PkgConfig::secp256k1)
    if(encryption)
        target_compile_definitions(petal::secp256k1 INTERFACE PETAL_HAS_ELLSWIFT)
    elseif(NOT PETAL_FILTER_ONLY)
        message(STATUS "Building without BIP324 encryption, because PETAL_ENCRYPTION is off")
    endif()
    return()
endif()

petal_secp256k1_source(source)
message(STATUS "Building a private libsecp256k1 ${petal_secp256k1_version}, for BIP324 encryption")

# Hiding a symbol does not stop a static link from confusing it with one of an app's own libsecp256k1. So each is
# renamed too: all that the headers declare, and the three tables that the source files share.
set(symbols secp256k1_pre_g secp256k1_pre_g_128 secp256k1_ecmult_gen_prec_table)
file(GLOB headers ${source}/include/*.h)
foreach(header IN LISTS headers)
    file(READ ${header} text)
    string(REGEX MATCHALL "\nSECP256K1_API [^(;\n]*" declarations "${text}")
    list(TRANSFORM declarations REPLACE "^.*[ *](secp256k1_[a-z0-9_]+).*$" "\\1")
    list(APPEND symbols ${declarations})
endforeach()
list(TRANSFORM symbols REPLACE "^(.+)$" "#define \\1 petal_\\1")
list(JOIN symbols "\n" renames)
set(renames_header ${PROJECT_BINARY_DIR}/secp256k1/renames.h)
file(CONFIGURE OUTPUT ${renames_header} CONTENT "${renames}\n")

# The release's own CMake project would add its options, targets and install rules to the app's.
enable_language(C)
add_library(petal_secp256k1 STATIC
    ${source}/src/secp256k1.c ${source}/src/precomputed_ecmult.c ${source}/src/precomputed_ecmult_gen.c)
add_library(petal::secp256k1 ALIAS petal_secp256k1)
set_target_properties(petal_secp256k1 PROPERTIES
    EXPORT_NAME secp256k1 POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden UNITY_BUILD OFF
    COMPILE_WARNING_AS_ERROR OFF EXPORT_COMPILE_COMMANDS OFF PETAL_LICENSE ${source}/COPYING)
target_include_directories(petal_secp256k1 SYSTEM INTERFACE $<BUILD_INTERFACE:${source}/include>)
# The tables are the largest that the release ships ready-made.
target_compile_definitions(petal_secp256k1
    PRIVATE SECP256K1_API=extern ECMULT_WINDOW_SIZE=15 COMB_BLOCKS=43 COMB_TEETH=6
        ENABLE_MODULE_ELLSWIFT ENABLE_MODULE_EXTRAKEYS ENABLE_MODULE_SCHNORRSIG
    INTERFACE $<BUILD_INTERFACE:PETAL_HAS_ELLSWIFT>)
# Its authors build it at -O2, and so does every build type here.
target_compile_options(petal_secp256k1 PRIVATE -O2 -w PUBLIC $<BUILD_INTERFACE:-include${renames_header}>)
