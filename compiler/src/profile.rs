//! What each family of drivers gets wrong, and which lowering it runs fastest.

use std::str::FromStr;

use vkfp_backend_spirv::Traps;
use vkfp_ir::lower::recursion::RegisterBudget;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Driver {
    /// Not known: steer round every trap. For offline output.
    #[default]
    Portable,
    Gpu,
    /// Lavapipe 25 and later.
    Lavapipe,
    /// Lavapipe before 25.
    Lavapipe22,
    SwiftShader,
}

impl Driver {
    pub(crate) fn traps(self) -> Traps {
        Traps {
            breaks_corrupt_values: matches!(self, Self::Portable | Self::Lavapipe22 | Self::SwiftShader),
            breaks_skip_nothing: self == Self::Lavapipe,
            branch_cost: match self {
                Self::Gpu | Self::Portable => 0,
                Self::Lavapipe => 40,
                // These run every branch.
                Self::Lavapipe22 | Self::SwiftShader => 1000,
            },
            merged_addresses_crash: matches!(self, Self::Portable | Self::SwiftShader),
            deep_nesting_ignored: matches!(self, Self::Portable | Self::Lavapipe | Self::Lavapipe22),
        }
    }

    /// Whether it ends all loops after 65,535 iterations in total.
    pub(crate) fn caps_loops(self) -> bool {
        self == Self::Lavapipe22
    }

    /// Whether a demoted lane stores again in a loop's next turn, or stops looping early.
    pub(crate) fn mishandles_demote_in_loops(self) -> bool {
        matches!(self, Self::Portable | Self::Lavapipe | Self::SwiftShader)
    }

    /// Whether it ends a loop once only helper lanes are left in it.
    pub(crate) fn abandons_helpers(self) -> bool {
        self == Self::Lavapipe
    }

    /// Whether it takes a uniform descriptor index from the first lane, even an idle one.
    pub(crate) fn indexes_by_first_lane(self) -> bool {
        self == Self::SwiftShader
    }

    /// Whether a large private array costs it seconds of compile time, or worse.
    pub(crate) fn dislikes_private_arrays(self) -> bool {
        matches!(self, Self::Lavapipe | Self::Lavapipe22 | Self::SwiftShader)
    }

    /// ACO keeps an array of up to 256 bytes in registers, behind chains of selects that cost more than scratch.
    pub(crate) fn least_stack_words(self) -> u32 {
        if matches!(self, Self::Gpu | Self::Portable) { 65 } else { 1 }
    }

    /// A push or a pop moves every register of a column, which beats memory only for a short one.
    pub(crate) fn stack_registers(self) -> RegisterBudget {
        match self {
            Self::Lavapipe | Self::Lavapipe22 => RegisterBudget { column: 16, total: 32 },
            Self::Gpu | Self::Portable | Self::SwiftShader => RegisterBudget::CONTROL_ONLY,
        }
    }

    /// The most cases in one switch of a dispatch tree.
    pub(crate) fn switch_size(self) -> usize {
        match self {
            Self::Gpu => 2,
            Self::Portable => 8,
            Self::Lavapipe => 13,
            // These run every branch, so a tree saves nothing.
            Self::Lavapipe22 | Self::SwiftShader => 1024,
        }
    }
}

/// How a call cycle runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Recursion {
    /// One loop over segments, with frames on a stack.
    Stack,
    /// One body for each level of the declared depth, where the cycle allows it.
    Levels,
}

/// How an indirect call finds its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dispatch {
    /// A tree at each site.
    Tree,
    /// One tree for all the sites of a function, where the function allows it.
    Shared,
    /// A waterfall loop round the tree.
    Waterfall,
}

/// A driver family, and the schemes that a setting forces on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Profile {
    pub driver: Driver,
    pub recursion: Option<Recursion>,
    pub dispatch: Option<Dispatch>,
}

impl Profile {
    /// The most levels that a cycle gets bodies for, and the most nodes in all of them.
    pub(crate) fn levels(self) -> (u32, u64) {
        match (self.recursion, self.driver) {
            (Some(Recursion::Stack), _) => (0, 0),
            // Ten times this takes a CPU driver minutes to compile.
            (Some(Recursion::Levels), _) => (33, 6000),
            (None, Driver::Lavapipe) => (25, 3000),
            (None, Driver::Gpu) => (13, 600),
            (None, Driver::SwiftShader) => (7, 1000),
            (None, _) => (3, 600),
        }
    }

    /// How many nodes the copies of a callee may add before its calls share one.
    pub(crate) fn sharing_budget(self) -> u64 {
        match self.dispatch {
            Some(Dispatch::Shared) => 0,
            Some(Dispatch::Tree | Dispatch::Waterfall) => u64::MAX,
            // Its compile time grows much faster than the code.
            None if self.driver == Driver::SwiftShader => 400,
            None => 4000,
        }
    }
}

macro_rules! named {
    ($type:ident { $($name:literal => $variant:ident),* }) => {
        impl $type {
            pub const NAMES: &[(&str, Self)] = &[$(($name, Self::$variant)),*];
        }

        impl FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let found = Self::NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
                found.map(|&(_, value)| value).ok_or_else(|| format!("`{text}` is not one of: {}", [$($name),*].join(", ")))
            }
        }
    };
}

named!(Driver { "portable" => Portable, "gpu" => Gpu, "lavapipe" => Lavapipe, "lavapipe-22" => Lavapipe22, "swiftshader" => SwiftShader });
named!(Recursion { "stack" => Stack, "levels" => Levels });
named!(Dispatch { "tree" => Tree, "shared" => Shared, "waterfall" => Waterfall });
