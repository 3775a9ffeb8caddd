target_sources(tgt_compiler_plugin PRIVATE kernels.cpp loops.cpp maths.cpp passes.cpp reductions.cpp)

configure_file(ptxas.sh "${folder}/flang/ptxas" COPYONLY)
