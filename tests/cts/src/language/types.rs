//! The types of the case language, and how they lie in memory.

use std::rc::Rc;

use super::Constant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Function,
    Private,
    Workgroup,
    /// A storage buffer, or a kernel's global memory.
    Storage,
    Uniform,
    /// Push constants, or a kernel's by-value arguments.
    Push,
    /// A buffer that is reached by its device address.
    Device,
    /// Images and samplers, or a kernel's constant memory.
    Constant,
    Generic,
    Input,
    Output,
    RayPayload,
    CallableData,
}

impl Space {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "function" => Self::Function,
            "private" => Self::Private,
            "workgroup" => Self::Workgroup,
            "storage" => Self::Storage,
            "uniform" => Self::Uniform,
            "push" => Self::Push,
            "device" => Self::Device,
            "constant" => Self::Constant,
            "generic" => Self::Generic,
            "input" => Self::Input,
            "output" => Self::Output,
            "ray_payload" => Self::RayPayload,
            "callable_data" => Self::CallableData,
            _ => return None,
        })
    }

    pub fn is_filled_by_host(self) -> bool {
        matches!(self, Self::Storage | Self::Uniform | Self::Push | Self::Device)
    }

    pub fn is_per_invocation(self) -> bool {
        matches!(self, Self::Function | Self::Private | Self::Push | Self::Input | Self::Output)
    }
}

/// An opaque object. Its value in a case is a number, from which the host and the model derive its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Handle {
    Texture,
    /// 0 repeats and 1 clamps.
    Sampler,
    /// A texture with a repeating sampler.
    Sampled,
    /// A storage image.
    Image,
    /// An acceleration structure.
    Scene,
}

impl Handle {
    pub const IMAGE_SIDE: u32 = 4;

    pub fn texel(number: u32, x: u32, y: u32) -> u32 {
        number * 100 + y * Self::IMAGE_SIDE + x
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Length {
    /// After specialization.
    pub count: u32,
    pub spec_id: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub parameters: Vec<Type>,
    pub result: Type,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Bool,
    Unsigned(u32),
    Signed(u32),
    Float(u32),
    Vector(Rc<Type>, u32),
    Array(Rc<Type>, Length),
    Tuple(Rc<[Type]>),
    Pointer(Space, Rc<Type>),
    /// A function pointer.
    Function(Rc<Signature>),
    Handle(Handle),
}

impl Type {
    pub const U32: Self = Self::Unsigned(32);
    pub const F32: Self = Self::Float(32);

    pub fn named(name: &str) -> Option<Self> {
        let bits = name.get(1..).and_then(|digits| digits.parse().ok());
        Some(match (name, bits) {
            ("bool", _) => Self::Bool,
            ("texture", _) => Self::Handle(Handle::Texture),
            ("sampler", _) => Self::Handle(Handle::Sampler),
            ("sampled", _) => Self::Handle(Handle::Sampled),
            ("image", _) => Self::Handle(Handle::Image),

            (_, Some(bits @ (8 | 16 | 32 | 64))) if name.starts_with('u') => Self::Unsigned(bits),
            (_, Some(bits @ (8 | 16 | 32 | 64))) if name.starts_with('i') => Self::Signed(bits),
            (_, Some(bits @ (16 | 32 | 64))) if name.starts_with('f') => Self::Float(bits),
            _ => return None,
        })
    }

    pub fn vector(self, count: u32) -> Self {
        Self::Vector(Rc::new(self), count)
    }

    pub fn pointer(self, space: Space) -> Self {
        Self::Pointer(space, Rc::new(self))
    }

    /// The width of a number.
    pub fn bits(&self) -> Option<u32> {
        match *self {
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Tuple(_))
    }

    pub fn holds_function_pointer(&self) -> bool {
        match self {
            Self::Tuple(members) => members.iter().any(Self::holds_function_pointer),
            Self::Array(element, _) => element.holds_function_pointer(),
            _ => matches!(self, Self::Function(_)),
        }
    }

    /// How many members or elements there are; 0 for a scalar.
    pub fn part_count(&self) -> u32 {
        match self {
            Self::Vector(_, count) | Self::Array(_, Length { count, .. }) => *count,
            Self::Tuple(members) => members.len() as u32,
            _ => 0,
        }
    }

    pub fn part(&self, index: u32) -> &Self {
        match self {
            Self::Vector(element, _) | Self::Array(element, _) => element,
            Self::Tuple(members) => &members[index as usize],
            _ => panic!("{self:?} has no parts"),
        }
    }

    /// The element of a vector or an array, or else the type itself.
    pub fn element(&self) -> &Self {
        match self {
            Self::Vector(element, _) | Self::Array(element, _) => element,
            _ => self,
        }
    }

    /// Ignores what pointer parameters point to, as kernels do. No shader case has signatures that differ only there.
    pub fn can_point_to(&self, target: &Signature) -> bool {
        let erase = |ty: &Self| if let Self::Pointer(space, _) = ty { Self::Void.pointer(*space) } else { ty.clone() };
        let erased =
            |signature: &Signature| Vec::from_iter(signature.parameters.iter().chain([&signature.result]).map(erase));
        matches!(self, Self::Function(signature) if erased(signature) == erased(target))
    }

    pub fn pointee(&self) -> (Space, &Self) {
        match self {
            Self::Pointer(space, pointee) => (*space, pointee),
            _ => panic!("{self:?} is no pointer"),
        }
    }
}

/// A number or a pointer within a value.
#[derive(Clone, Copy, Debug)]
pub struct Scalar<'a> {
    pub offset: usize,
    pub ty: &'a Type,
    pub bits: u64,
}

/// C's layout, which for these types is also std430.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub function_pointer_size: u32,
}

impl Layout {
    pub const SHADER: Self = Self { function_pointer_size: 4 };
    pub const KERNEL: Self = Self { function_pointer_size: 8 };

    pub fn alignment(self, ty: &Type) -> u32 {
        match ty {
            Type::Array(element, _) => self.alignment(element),
            Type::Tuple(members) => members.iter().map(|member| self.alignment(member)).max().unwrap_or(1),
            _ => self.size(ty),
        }
    }

    pub fn size(self, ty: &Type) -> u32 {
        match ty {
            Type::Vector(element, count) => self.size(element) * count.next_power_of_two(),
            Type::Array(element, length) => self.size(element) * length.count,
            Type::Tuple(members) => {
                let last = members.len() as u32 - 1;
                (self.offset(ty, last) + self.size(ty.part(last))).next_multiple_of(self.alignment(ty))
            }
            Type::Function(_) => self.function_pointer_size,
            Type::Pointer(..) => 8,
            _ => ty.bits().expect("a type that can lie in a buffer") / 8,
        }
    }

    pub fn offset(self, ty: &Type, index: u32) -> u32 {
        match ty {
            Type::Tuple(_) if index > 0 => {
                let end = self.offset(ty, index - 1) + self.size(ty.part(index - 1));
                end.next_multiple_of(self.alignment(ty.part(index)))
            }
            _ => index * self.size(ty.part(index)),
        }
    }

    pub fn scalars<'a>(self, ty: &'a Type, value: &Constant) -> Vec<Scalar<'a>> {
        match value {
            &Constant::Bits(bits) => vec![Scalar { offset: 0, ty, bits }],
            Constant::Parts(parts) => {
                let parts = (0..).zip(parts).flat_map(|(index, part)| {
                    let start = self.offset(ty, index) as usize;
                    let scalars = self.scalars(ty.part(index), part).into_iter();
                    scalars.map(move |scalar| Scalar { offset: start + scalar.offset, ..scalar })
                });
                parts.collect()
            }
        }
    }
}
