# `cpack` in the build folder makes one Debian package: the command, the libraries and the headers.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_NAME petal)
set(CPACK_PACKAGE_CONTACT "The Petal developers")
set(CPACK_PACKAGE_DESCRIPTION "It gives a wallet its transactions from the Bitcoin network, each with a proof.
This package holds the petal command, the C and C++ libraries, and their headers.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What the headers include and the static libraries link. dpkg-shlibdeps adds what the programs load.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libexpected-dev, libfmt-dev, libhwy-dev, libsqlite3-dev, libssl-dev")
if(NOT TARGET petal_secp256k1)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libsecp256k1-dev")
endif()
include(CPack)
