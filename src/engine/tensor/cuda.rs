//! Opens GPUs, and launches the attention kernel.

use super::Gpu;
use super::cache::Cache;
use candle_core::cuda_backend::WrapErr;
use candle_core::cuda_backend::cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use candle_core::{
    CpuStorage, CudaStorage, CustomOp3, DType, Device, Layout, Result, Shape, Storage, Tensor, bail,
};

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/attention.ptx"));
/// The kernel's limits: four numbers for each thread of a warp, and a warp for each head of a group.
const MAX_HEAD_SIZE: usize = 128;
const MAX_GROUP: usize = 16;

/// No numbers means every visible GPU.
pub fn open_gpus(numbers: &[usize]) -> std::result::Result<Vec<Gpu>, String> {
    let unseen = "check `nvidia-smi` and CUDA_VISIBLE_DEVICES";
    let count = CudaContext::device_count()
        .map_err(|error| format!("the driver finds no GPU ({:?}); {unseen}", error.0))?;
    let count = count as usize;
    if let Some(missing) = numbers.iter().chain(&[0]).find(|&&number| number >= count) {
        return Err(format!("there is no GPU {missing} among the {count} visible; {unseen}"));
    }
    let wanted = (0..count).filter(|number| numbers.is_empty() || numbers.contains(number));
    wanted
        .map(|number| {
            open(number).map_err(|error| {
                format!(
                    "GPU {number} cannot run this build ({error}); build with a CUDA toolkit no newer than the version \
                     that `nvidia-smi` shows, and with CUDA_COMPUTE_CAP set for this card"
                )
            })
        })
        .collect()
}

fn open(number: usize) -> Result<Gpu> {
    let device = Device::new_cuda(number)?;
    // A first launch brings out a toolkit that is newer than the driver, before any model is downloaded.
    Tensor::ones(4, DType::F32, &device)?.exp()?.to_vec1::<f32>()?;
    let context = device.as_cuda_device()?.cuda_stream().context().clone();
    let (major, _) = context.compute_capability().w()?;
    Ok(Gpu { name: format!("cuda:{number} ({})", context.name().w()?), has_bf16: major >= 8, device })
}

pub fn free_memory(device: &Device) -> Result<usize> {
    device.synchronize()?;
    Ok(device.as_cuda_device()?.cuda_stream().context().mem_get_info().w()?.0)
}

pub fn attend(queries: &Tensor, cache: &Cache, routes: &Tensor) -> Result<Tensor> {
    queries.apply_op3_no_bwd(&cache.keys, &cache.values, &PagedAttention { routes })
}

struct PagedAttention<'a> {
    routes: &'a Tensor,
}

impl CustomOp3 for PagedAttention<'_> {
    fn name(&self) -> &'static str {
        "paged-attention"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        bail!("the attention kernel runs only on a GPU")
    }

    #[allow(unsafe_code)]
    fn cuda_fwd(
        &self,
        queries: &CudaStorage,
        query_layout: &Layout,
        keys: &CudaStorage,
        key_layout: &Layout,
        values: &CudaStorage,
        value_layout: &Layout,
    ) -> Result<(CudaStorage, Shape)> {
        let (tokens, heads, head_size) = query_layout.shape().dims3()?;
        let (kv_heads, slots, _) = key_layout.shape().dims3()?;
        let (routes, route_layout) = self.routes.storage_and_layout();
        let Storage::Cuda(routes) = &*routes else { bail!("the routes are not on the GPU") };
        let is_whole = |layout: &&Layout| layout.is_contiguous() && layout.start_offset() == 0;
        if ![query_layout, key_layout, value_layout, route_layout].iter().all(is_whole) {
            bail!("the attention kernel takes only whole, contiguous tensors");
        }
        if head_size > MAX_HEAD_SIZE || heads / kv_heads > MAX_GROUP {
            bail!("it takes heads of up to {MAX_HEAD_SIZE} numbers, in groups of up to {MAX_GROUP}");
        }

        let device = &queries.device;
        let mut attended = device.alloc_zeros::<f32>(tokens * heads * head_size)?;
        let kernel = device.get_or_load_custom_func("paged_attention", "col", PTX)?;
        let (slots, size) = (slots as u32, head_size as u32);
        let mut launch = kernel.builder();
        launch
            .arg(queries.as_cuda_slice::<f32>()?)
            .arg(keys.as_cuda_slice::<f32>()?)
            .arg(values.as_cuda_slice::<f32>()?);
        launch.arg(routes.as_cuda_slice::<u32>()?).arg(&mut attended).arg(&slots).arg(&size);
        let grid_dim = (tokens as u32, kv_heads as u32, 1);
        let config =
            LaunchConfig { grid_dim, block_dim: (32, (heads / kv_heads) as u32, 1), shared_mem_bytes: 0 };
        // Safety: the arguments match the kernel's in order and type, the tensors were checked to be whole,
        // and the routes name only blocks from the pool, which is as large as the cache.
        unsafe { launch.launch(config) }.w()?;
        Ok((CudaStorage::wrap_cuda_slice(attended, device.clone()), query_layout.shape().clone()))
    }
}
