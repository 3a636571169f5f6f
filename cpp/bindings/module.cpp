#include "bindings.hpp"

PYBIND11_MODULE(SPARSIGHT_MODULE, module) {
  using namespace sparsight::bindings;
  bind_cfar(module);
  bind_convnet(module);
  bind_gabor(module);
  bind_joint(module);
  bind_learning(module);
  bind_patches(module);
  bind_runtime(module);
  bind_solvers(module);
  bind_image(module);
}
