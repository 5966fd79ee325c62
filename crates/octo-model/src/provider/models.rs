//! What is known of a model: its window, output limit and prices.

use super::{ModelConfig, Prices};
use crate::Usage;

const UNKNOWN_WINDOW: u64 = 128_000;
const MILLION: u64 = 1_000_000;
/// OpenAI's prices rise above this much input, so octo plans on no more.
const GPT_WINDOW: u64 = 272_000;

#[derive(Debug, Clone, Copy)]
pub struct ModelFacts {
    pub window: u64,
    /// The output limit to ask for. With none, the server chooses.
    pub max_output: Option<u64>,
    /// The shortest prefix that is cached, for models whose cache is readable once a reply begins.
    pub cache_minimum: Option<u64>,
    prices: Option<Prices>,
    /// Above this much input, prices are multiplied by this factor, or unknown.
    long_input: Option<(u64, Option<f64>)>,
}

const fn sized(window: u64, max_output: Option<u64>) -> ModelFacts {
    ModelFacts { window, max_output, cache_minimum: None, prices: None, long_input: None }
}

const CLAUDE: ModelFacts = ModelFacts { cache_minimum: Some(512), ..sized(MILLION, Some(128_000)) };
const GPT: ModelFacts = ModelFacts {
    cache_minimum: Some(1024),
    long_input: Some((GPT_WINDOW, None)),
    ..sized(GPT_WINDOW, None)
};
const LARGE: ModelFacts = sized(MILLION, None);
/// For servers whose own default limit is too small for writing a file.
const LARGE_WITH_LIMIT: ModelFacts = sized(MILLION, Some(32_000));
const BILLED_WRITES: f64 = 1.25;

/// An id with dashes for dots matches the first row that it starts with, but has that row's prices
/// only if nothing but a date follows: a relative's window is a fair guess, and its price is not.
const TABLE: &[(&str, ModelFacts)] = &[
    ("claude-sonnet-5-6", CLAUDE.priced(2.0, 10.0, 0.10, BILLED_WRITES)),
    ("claude-opus-5-6", CLAUDE.priced(4.0, 20.0, 0.20, BILLED_WRITES)),
    ("claude-fable-5-2", CLAUDE.priced(8.0, 40.0, 0.20, BILLED_WRITES)),
    (
        "claude-haiku-5-5",
        ModelFacts {
            long_input: Some((100_000, Some(5.0))),
            ..CLAUDE.priced(0.10, 0.50, 0.01, BILLED_WRITES)
        },
    ),
    ("claude-sonnet-5", CLAUDE),
    ("claude-opus-5", CLAUDE),
    ("claude-fable", CLAUDE),
    ("claude", ModelFacts { cache_minimum: Some(4096), ..sized(200_000, Some(32_000)) }),
    ("gpt-6-2-sol", GPT.priced(2.0, 10.0, 0.10, BILLED_WRITES)),
    ("gpt-6-3-astra", GPT.priced(8.0, 40.0, 0.40, BILLED_WRITES)),
    ("gpt-6-1-terra", GPT.priced(1.0, 5.0, 0.05, BILLED_WRITES)),
    ("gpt-6-luna", GPT.priced(0.10, 0.50, 0.01, BILLED_WRITES)),
    ("gpt-6", GPT),
    ("gpt-5", GPT),
    ("deepseek-flash", LARGE_WITH_LIMIT.priced(0.30, 1.20, 0.006, 1.0)),
    ("deepseek-v4-pro", LARGE_WITH_LIMIT.priced(1.32, 3.96, 0.044, 1.0)),
    ("deepseek", sized(UNKNOWN_WINDOW, Some(8_000))),
    ("kimi-k3-1-pro", LARGE_WITH_LIMIT.priced(2.0, 10.0, 0.20, 1.0)),
    ("kimi-k3", LARGE_WITH_LIMIT),
    ("kimi", sized(256_000, Some(32_000))),
    ("qwen3-7-plus", LARGE),
    ("gemini-3-8-flash", LARGE.priced(1.50, 7.50, 0.15, 1.0)),
    ("gemini", LARGE),
];

impl ModelFacts {
    pub const UNKNOWN: Self = sized(UNKNOWN_WINDOW, None);

    const fn priced(self, input: f64, output: f64, cache_read: f64, write_factor: f64) -> Self {
        let prices = Prices {
            input,
            output,
            cache_read: Some(cache_read),
            cache_write: Some(input * write_factor),
        };
        Self { prices: Some(prices), ..self }
    }

    pub const fn free(window: u64) -> Self {
        sized(window, None).priced(0.0, 0.0, 0.0, 0.0)
    }

    pub fn of(model: &str) -> Self {
        let id = model.rsplit('/').next().unwrap_or(model).replace('.', "-").to_lowercase();
        let found = TABLE.iter().find_map(|(start, facts)| Some((id.strip_prefix(start)?, *facts)));
        let Some((rest, facts)) = found else { return Self::UNKNOWN };
        let dated = rest.starts_with("-20") && rest.chars().all(|c| c == '-' || c.is_ascii_digit());
        if rest.is_empty() || dated { facts } else { Self { prices: None, ..facts } }
    }

    pub fn overridden(self, config: &ModelConfig) -> Self {
        let window = config.context_window.unwrap_or(self.window);
        Self {
            window,
            max_output: config.max_output.or(self.max_output.map(|limit| limit.min(window / 4))),
            cache_minimum: self.cache_minimum,
            prices: config.prices.or(self.prices),
            long_input: self.long_input.filter(|_| config.prices.is_none()),
        }
    }

    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let prices = self.prices?;
        let factor = match self.long_input {
            Some((above, factor)) if usage.sent() > above => factor?,
            _ => 1.0,
        };
        let sum = usage.input_tokens as f64 * prices.input
            + usage.cache_read_tokens as f64 * prices.cache_read.unwrap_or(prices.input)
            + usage.cache_write_tokens as f64 * prices.cache_write.unwrap_or(prices.input)
            + usage.output_tokens as f64 * prices.output;
        Some(sum * factor / MILLION as f64)
    }
}
