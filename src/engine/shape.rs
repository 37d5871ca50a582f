//! A model's dimensions, from its `config.json`.

use serde::Deserialize;
use serde_json::Value;

#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub layers: usize,
    pub hidden: usize,
    pub intermediate: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    /// Rows in the embedding table.
    pub embeddings: usize,
    /// Tokens that can be sampled. Qwen's table has spare rows that its tokenizer does not know.
    pub vocabulary: usize,
    pub context: usize,
    pub norm_epsilon: f32,
    pub rope_theta: f32,
    pub qkv_bias: bool,
    pub tied_embeddings: bool,
}

#[derive(Deserialize)]
struct Config {
    num_hidden_layers: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    vocab_size: usize,
    max_position_embeddings: usize,
    rms_norm_eps: f32,
    rope_theta: Option<f32>,
    #[serde(default)]
    tie_word_embeddings: bool,
}

impl Shape {
    /// Anything that this engine would compute wrongly is refused, with its name.
    pub fn from_config(json: &Value) -> Result<Self, String> {
        let model_type = json["model_type"].as_str().unwrap_or("unknown");
        if !["llama", "qwen2"].contains(&model_type) {
            return Err(format!("its architecture is `{model_type}`"));
        }
        for flag in
            ["attention_bias", "mlp_bias", "use_sliding_window", "rope_interleaved", "quantization_config"]
        {
            if !matches!(json[flag], Value::Null | Value::Bool(false)) {
                return Err(format!("it sets `{flag}`"));
            }
        }
        let rope = [&json["rope_parameters"], &json["rope_scaling"]];
        let mut rope_kinds =
            rope.iter().flat_map(|rope| [&rope["rope_type"], &rope["type"]]).filter_map(Value::as_str);
        if let Some(kind) = rope_kinds.find(|&kind| kind != "default") {
            return Err(format!("it scales its positions by `{kind}`"));
        }
        if let Some(activation) = json["hidden_act"].as_str().filter(|&activation| activation != "silu") {
            return Err(format!("its activation is `{activation}`"));
        }

        let config =
            Config::deserialize(json).map_err(|error| format!("its config.json is faulty ({error})"))?;
        let heads = config.num_attention_heads;
        let kv_heads = config.num_key_value_heads.unwrap_or(heads);
        let head_size = config.head_dim.or(config.hidden_size.checked_div(heads)).unwrap_or_default();
        let sizes = [
            config.num_hidden_layers,
            config.hidden_size,
            config.intermediate_size,
            heads,
            kv_heads,
            head_size,
        ];
        if sizes.contains(&0) || heads % kv_heads != 0 || head_size % 2 != 0 {
            return Err("the sizes in its config.json do not fit together".into());
        }
        let nested_theta = rope[0]["rope_theta"].as_f64().map(|theta| theta as f32);
        Ok(Self {
            layers: config.num_hidden_layers,
            hidden: config.hidden_size,
            intermediate: config.intermediate_size,
            heads,
            kv_heads,
            head_size,
            embeddings: config.vocab_size,
            vocabulary: config.vocab_size,
            context: config.max_position_embeddings,
            norm_epsilon: config.rms_norm_eps,
            rope_theta: nested_theta.or(config.rope_theta).unwrap_or(10_000.0),
            qkv_bias: model_type == "qwen2",
            tied_embeddings: config.tie_word_embeddings,
        })
    }

    /// Query heads that share one key and value head.
    pub fn group(&self) -> usize {
        self.heads / self.kv_heads
    }

    pub fn query_width(&self) -> usize {
        self.heads * self.head_size
    }

    pub fn kv_width(&self) -> usize {
        self.kv_heads * self.head_size
    }

    /// The cosines and sines of the rotary embedding, a row of `head_size / 2` for each position. They are
    /// f32 whatever the model's dtype: in f16 they are wrong within a few hundred positions.
    pub fn rotations(&self, positions: &[u32]) -> (Vec<f32>, Vec<f32>) {
        let frequency = |pair: usize| 1.0 / self.rope_theta.powf((2 * pair) as f32 / self.head_size as f32);
        let frequencies: Vec<f32> = (0..self.head_size / 2).map(frequency).collect();
        let angles =
            positions.iter().flat_map(|&position| frequencies.iter().map(move |f| position as f32 * f));
        angles.map(|angle| (angle.cos(), angle.sin())).unzip()
    }
}
