//! What the user can ask of the engine on this machine.

use clap::ValueEnum;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "This machine (recorded with each run, not registered)")]
pub struct Options {
    /// Where the model runs. `auto` and `cuda` use every visible GPU [default: auto]
    #[arg(long, value_name = "auto|cpu|cuda[:N,...]", value_parser = parse_device)]
    pub device: Option<Device>,
    /// Precision of the weights. Attention is computed in f32 with any of them
    #[arg(long, value_enum, default_value_t)]
    pub dtype: Dtype,
    /// The CPU code to use
    #[arg(long, value_enum, default_value_t)]
    pub kernel: Kernel,
    /// Memory for the key-value cache on each device [default: from free memory]
    #[arg(long, value_name = "MB", value_parser = clap::value_parser!(u32).range(1..))]
    pub kv_cache_mb: Option<u32>,
    /// Calls in progress at once on each device [default: 64 on a CPU, 256 on a GPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=4096))]
    pub batch: Option<u32>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Device {
    Auto,
    Cpu,
    /// No numbers means all.
    Cuda(Vec<usize>),
}

fn parse_device(text: &str) -> Result<Device, String> {
    let numbers =
        |list: &str| list.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<_>>>();
    let device = match text {
        "auto" => Some(Device::Auto),
        "cpu" => Some(Device::Cpu),
        "cuda" => Some(Device::Cuda(Vec::new())),
        _ => text.strip_prefix("cuda:").and_then(numbers).map(Device::Cuda),
    };
    device.ok_or_else(|| "use auto, cpu, cuda, or cuda with GPU numbers, as in cuda:0,1".into())
}

#[derive(Debug, Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Dtype {
    /// On a GPU, by its compute capability; on a CPU, bf16 if the weights are, else f32
    #[default]
    Auto,
    #[value(alias = "float32")]
    F32,
    #[value(alias = "bfloat16")]
    Bf16,
    #[value(alias = "float16")]
    F16,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Kernel {
    /// The fastest that this CPU has
    #[default]
    Auto,
    Avx512Bf16,
    Avx512,
    Avx2,
    Portable,
    /// The tensor code that a GPU runs
    Tensor,
}
