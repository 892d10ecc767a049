//! Which components had a say in a run.

use std::cell::RefCell;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use ues_core::Digest;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ComponentUse {
    pub kind: String,
    pub name: String,
    pub sha256: Digest,
}

/// Its clones share one list.
#[derive(Debug, Clone, Default)]
pub struct ComponentLog(Rc<RefCell<Vec<ComponentUse>>>);

impl ComponentLog {
    pub fn add(&self, used: ComponentUse) {
        if !self.0.borrow().contains(&used) {
            self.0.borrow_mut().push(used);
        }
    }

    pub fn list(&self) -> Vec<ComponentUse> {
        self.0.borrow().clone()
    }
}
