# Makes the target petal::secp256k1, which defines PETAL_HAS_ELLSWIFT if the library can do BIP324's key
# exchange. The copy that tools/setup fetches is preferred to the system's. The globs make an existing build
# folder notice when either gains or loses the module.
option(PETAL_SYSTEM_SECP256K1 "Use the system's libsecp256k1 even if tools/setup fetched a newer one" OFF)

add_library(petal::secp256k1 INTERFACE IMPORTED GLOBAL)
set(fetched ${PROJECT_SOURCE_DIR}/.deps/secp256k1)
file(GLOB ellswift_header CONFIGURE_DEPENDS ${fetched}/include/secp256k1_ellswift.h)
if(ellswift_header AND NOT PETAL_SYSTEM_SECP256K1)
    set(PETAL_FETCHED_SECP256K1 ${fetched}/lib PARENT_SCOPE)
    target_include_directories(petal::secp256k1 INTERFACE ${fetched}/include)
    target_link_libraries(petal::secp256k1 INTERFACE ${fetched}/lib/libsecp256k1${CMAKE_SHARED_LIBRARY_SUFFIX})
else()
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(secp256k1 REQUIRED IMPORTED_TARGET GLOBAL libsecp256k1>=0.2.0)
    target_link_libraries(petal::secp256k1 INTERFACE PkgConfig::secp256k1)
    file(GLOB ellswift_header CONFIGURE_DEPENDS ${secp256k1_INCLUDEDIR}/secp256k1_ellswift.h)
endif()

if(ellswift_header)
    target_compile_definitions(petal::secp256k1 INTERFACE PETAL_HAS_ELLSWIFT)
else()
    message(STATUS "Building without BIP324 encryption, which needs libsecp256k1 0.4 or later")
endif()
