//! What a row of the signature table can say.

use finding::Fault;

use super::analysis::Context;
use super::entry::{Entry, Source};

/// The steps of a start, in order. A fault is history once the start is past the step that the fault blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Launch,
    /// Reaching the join address.
    Reach,
    /// Checking its certificate.
    Trust,
    /// Being accepted by the cluster.
    Admit,
    /// Starting containerd; in the kubelet's and etcd's own logs, starting themselves.
    Runtime,
    Etcd,
    Up,
    /// Registering the Node, which a server's "up" does not prove.
    Register,
    /// No line proves that this is over.
    Run,
}

/// Ordered from the likeliest explanation to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    Cause,
    /// Other faults lead to it: an error only while none of them is known.
    Symptom,
    /// Nodes can run with it: a warning.
    Hint,
    /// Only shows what the start is waiting for.
    Status,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cure {
    /// Waiting cannot cure it.
    Never,
    /// An error, but it may not happen again: waiting ends when it has repeated.
    Retry,
    /// Healthy starts print it for a while: an error once it has lasted this many seconds, or a start dies of it.
    Passing(f64),
}

#[derive(Clone, Copy, Debug)]
pub struct Trouble {
    pub fault: Fault,
    pub summary: &'static str,
    pub weight: Weight,
    pub cure: Cure,
    pub stage: Stage,
    /// A passing line that is an error in an excerpt, which does not show how old the start is.
    pub alarms_in_excerpt: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Noise,
    /// A new process has begun.
    Start,
    /// The program is past this stage.
    Past(Stage),
    /// The line may name the address behind an agent's own balancer.
    Balancer,
    /// The unit's nm-cloud-setup guard has begun, or has found nothing.
    Guard(bool),
    Trouble(Trouble),
}

pub struct Signature {
    /// The programs that it applies to. Bare text is taken for the first.
    pub from: &'static [Source],
    /// All must hold, in any letter case. `a|b` needs one of the two, and `!a|b` neither.
    pub clauses: &'static [&'static str],
    /// What fragments cannot express.
    pub test: fn(&Entry, &Context) -> bool,
    pub meaning: Meaning,
}

pub const fn row(from: &'static [Source], clauses: &'static [&'static str]) -> Signature {
    Signature { from, clauses, test: |_, _| true, meaning: Meaning::Noise }
}

impl Signature {
    pub const fn when(self, test: fn(&Entry, &Context) -> bool) -> Self {
        Self { test, ..self }
    }

    pub const fn means(self, meaning: Meaning) -> Self {
        Self { meaning, ..self }
    }

    pub const fn cause(self, fault: Fault, stage: Stage, cure: Cure, summary: &'static str) -> Self {
        self.trouble(Weight::Cause, fault, stage, cure, summary)
    }

    pub const fn symptom(self, fault: Fault, stage: Stage, cure: Cure, summary: &'static str) -> Self {
        self.trouble(Weight::Symptom, fault, stage, cure, summary)
    }

    pub const fn hint(self, fault: Fault, summary: &'static str) -> Self {
        self.trouble(Weight::Hint, fault, Stage::Up, Cure::Never, summary)
    }

    pub const fn status(self, stage: Stage, summary: &'static str) -> Self {
        self.trouble(Weight::Status, crate::faults::SERVICE_STARTING, stage, Cure::Passing(f64::INFINITY), summary)
    }

    pub const fn alarms_in_excerpt(mut self) -> Self {
        if let Meaning::Trouble(trouble) = &mut self.meaning {
            trouble.alarms_in_excerpt = true;
        }
        self
    }

    const fn trouble(self, weight: Weight, fault: Fault, stage: Stage, cure: Cure, summary: &'static str) -> Self {
        self.means(Meaning::Trouble(Trouble { fault, summary, weight, cure, stage, alarms_in_excerpt: false }))
    }
}
