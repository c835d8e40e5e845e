//! Keeps a costly answer for a while, so that many askers cost the controller no more than one.

use std::time::{Duration, Instant};

use axum::body::Bytes;
use tokio::sync::Mutex;

use crate::failure::{Result, in_time};

const SHORTEST_LIFE: Duration = Duration::from_secs(1);
/// An answer lives for this many times as long as it took, since listing a long queue is real work.
const REST: u32 = 4;
const LONGEST_LIFE: Duration = Duration::from_secs(15);

/// The lock is held while an answer is made, so that the others wait for that one.
#[derive(Default)]
pub struct Cache(Mutex<Option<Kept>>);

struct Kept {
    answer: Bytes,
    until: Instant,
}

impl Cache {
    pub async fn get_or(&self, make: impl Future<Output = Result<Bytes>>) -> Result<Bytes> {
        in_time(async {
            let mut kept = self.0.lock().await;
            let began = Instant::now();
            if let Some(fresh) = kept.as_ref().filter(|kept| began < kept.until) {
                return Ok(fresh.answer.clone());
            }
            let answer = make.await?;
            *kept = Some(Kept {
                answer: answer.clone(),
                until: Instant::now() + (REST * began.elapsed()).clamp(SHORTEST_LIFE, LONGEST_LIFE),
            });
            Ok(answer)
        })
        .await
    }

    pub async fn forget(&self) {
        *self.0.lock().await = None;
    }
}
