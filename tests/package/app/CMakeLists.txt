# An app outside Petal's build: one source file in one language, on one component of an installed Petal.
cmake_minimum_required(VERSION 3.16)
project(App LANGUAGES ${LANGUAGE})

find_package(Petal 0.1 REQUIRED COMPONENTS ${COMPONENT})
add_executable(app ${SOURCE})
target_link_libraries(app PRIVATE petal::${COMPONENT})
