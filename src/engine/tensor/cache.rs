//! One layer's keys and values on a device.

use candle_core::Tensor;

/// One layer's, each `[kv head, slot, head size]`.
pub struct Cache {
    pub keys: Tensor,
    pub values: Tensor,
}
