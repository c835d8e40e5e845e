//! A rank's side of its talk with an agent.

use super::{ANSWER, MAX_ENCLOSED, ORDER, Order, PAYLOAD, pattern};
use crate::{Buffer, Error, Port, Request, Result};

impl Port {
    /// Sends an order, and receives its answers into `answers`. Gives the receives' requests,
    /// and then the sends'.
    pub(crate) fn order(
        &self,
        node: u32,
        order: Order,
        payload: &Buffer,
        answers: &[&Buffer],
    ) -> Result<Vec<Request>> {
        // Ranks that mix up their collectives could have named any node as a file's or a window's.
        if !self.fabric().has_agent(node) {
            return Err(Error::MixedCollectives);
        }
        let agent = self.fabric().agent_of(node);
        let mut bytes = postcard::to_stdvec(&(order, payload.len()))
            .map_err(|_| Error::NoMemory(payload.len()))?;
        let is_enclosed = payload.len() <= MAX_ENCLOSED;
        if is_enclosed {
            payload.append_to(0..payload.len(), &mut bytes);
        }
        let message = Buffer::copy_of(&bytes)?;
        let receive = |&into: &&Buffer| self.receive(pattern(Some(agent), ANSWER), into.clone());
        let mut requests: Vec<_> = answers.iter().map(receive).collect();
        requests.push(self.post(agent, ORDER, &message));
        requests.extend((!is_enclosed).then(|| self.post(agent, PAYLOAD, payload)));
        Ok(requests)
    }
}
