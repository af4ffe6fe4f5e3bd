//! Typed indices into the arenas of a module and of a function.

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

handle!(
    /// An entry of [`Globals`](crate::Globals).
    GlobalId
);
handle!(FuncId);
handle!(
    /// Names a construct within its function.
    Label
);
handle!(
    /// A place in the user's source. The default is unknown.
    Location
);
handle!(TargetSetId);

/// A global that is a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type(pub GlobalId);

/// A value of one function, or a global that is a constant or a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    const GLOBAL: u32 = 1 << 31;

    pub fn from_local(index: usize) -> Self {
        Self(index as u32)
    }

    /// The index in [`Locals`](crate::Locals).
    pub fn local(self) -> Option<usize> {
        (self.0 & Self::GLOBAL == 0).then_some(self.0 as usize)
    }

    pub fn global(self) -> Option<GlobalId> {
        (self.0 & Self::GLOBAL != 0).then_some(GlobalId(self.0 & !Self::GLOBAL))
    }
}

impl From<GlobalId> for Value {
    fn from(id: GlobalId) -> Self {
        Self(id.0 | Self::GLOBAL)
    }
}

impl std::fmt::Debug for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.global() {
            Some(id) => write!(f, "${}", id.0),
            None => write!(f, "%{}", self.0),
        }
    }
}
