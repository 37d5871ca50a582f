# Tools that the benchmarks and CI install for themselves, outside the checkout. Source it from the root.

COL_CACHE=${COL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/col-ci}

# Puts a Python with bench/requirements.txt first on PATH.
use_python() {
  [ -x "$COL_CACHE/venv/bin/pip" ] || python3 -m venv "$COL_CACHE/venv"
  export PATH=$COL_CACHE/venv/bin:$PATH
  pip install --quiet -r bench/requirements.txt
}

# use_cuda VERSION COMPUTE_CAP: sets up a CUDA build with conda-forge's toolkit. It needs micromamba, and no GPU.
use_cuda() {
  export CUDA_HOME=$COL_CACHE/cuda-$1 CUDA_COMPUTE_CAP=$2 NVCC_CCBIN=/usr/bin/g++ CUDAFORGE_THREADS=2
  [ -x "$CUDA_HOME/bin/nvcc" ] || micromamba create --quiet -y -p "$CUDA_HOME" -c conda-forge "cuda-version=$1" \
    cuda-nvcc cuda-cudart-dev cuda-cudart-static cuda-driver-dev libcublas-dev libcurand-dev cuda-nvrtc-dev 'gxx_linux-64=12'
  export PATH=$PATH:$CUDA_HOME/bin
}
