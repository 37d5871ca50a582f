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

# start_llama_server PORT: serves SmolLM2-135M on loopback with conda-forge's llama.cpp, and sets LLAMA_SERVER_PID and
# COL_LLAMA_SERVER. It needs micromamba, and use_python first.
start_llama_server() {
  local home=$COL_CACHE/llama-server model=$COL_CACHE/SmolLM2-135M-Instruct-f32.gguf
  [ -x "$home/bin/llama-server" ] || micromamba create --quiet -y -p "$home" -c conda-forge 'llama.cpp=*=cpu*'
  [ -s "$model" ] || PYTHONPATH=bench python -m harness.gguf_model HuggingFaceTB/SmolLM2-135M-Instruct "$model"
  # One thread, since its threads spin for each other and crawl on a busy machine.
  OMP_NUM_THREADS=1 "$home/bin/llama-server" --model "$model" --alias smollm --threads 1 \
    --host 127.0.0.1 --port "$1" --parallel 4 --ctx-size 8192 \
    --api-key loopback-test-key >"$COL_CACHE/llama-server.log" 2>&1 &
  LLAMA_SERVER_PID=$!
  export COL_LLAMA_SERVER=http://127.0.0.1:$1/v1
  curl --silent --fail --noproxy '*' --retry 60 --retry-delay 1 --retry-all-errors --output /dev/null "http://127.0.0.1:$1/health"
}

# Puts the report's linter, type checker and browser driver in node_modules, and Debian's Chromium on PATH.
use_browser() {
  npm ci --silent --no-audit --no-fund --prefer-offline
  command -v chromium >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium; }
}
