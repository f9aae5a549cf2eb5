//! Values. Each has definite bits, so that a run can always go on, and says how far they could have been others.

use std::fmt;
use std::rc::Rc;

use crate::float::Float;

/// What the bits of a scalar mean. Signedness belongs to the opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Bool,
    Int(u8),
    Float(Float),
    /// A pointer in memory that others can see.
    Address(u8),
    /// An opaque object. An image fills the low half and a sampler the high half.
    Handle,
}

impl Format {
    pub(crate) const WORD: Format = Format::Int(32);

    pub(crate) fn width(self) -> u32 {
        match self {
            Format::Bool => 1,
            Format::Int(width) | Format::Address(width) => width.into(),
            Format::Float(float) => float.width(),
            Format::Handle => 64,
        }
    }

    pub(crate) fn size(self) -> u64 {
        self.width().div_ceil(8).into()
    }

    pub(crate) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    pub(crate) fn float(self) -> Option<Float> {
        if let Format::Float(float) = self { Some(float) } else { None }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Scalar {
    pub format: Format,
    /// Zero above the format's width.
    pub bits: u64,
    /// The bits that a correct implementation may compute otherwise.
    pub doubt: u64,
    /// How far permitted rewrites may move a float. It stays with the bits when they are cast to an integer.
    pub slack: f64,
    /// The largest term of the exact sum that a float came from; reassociation would round at that magnitude.
    pub scale: f32,
}

impl Scalar {
    pub(crate) fn new(format: Format, bits: u64) -> Scalar {
        Scalar { format, bits: bits & format.mask(), doubt: 0, slack: 0.0, scale: 0.0 }
    }

    pub(crate) fn word(bits: u64) -> Scalar {
        Scalar::new(Format::WORD, bits)
    }

    pub(crate) fn bool(value: bool) -> Scalar {
        Scalar::new(Format::Bool, value.into())
    }

    pub(crate) fn float(float: Float, value: f64) -> Scalar {
        Scalar::new(Format::Float(float), float.encode(value))
    }

    /// Its bits are no common initial value, so that the loss of one shows.
    pub(crate) fn undefined(format: Format) -> Scalar {
        Scalar::new(format, format.float().map_or(93, |float| float.encode(93.0))).doubted_if(true)
    }

    pub(crate) fn doubted_if(self, is_doubtful: bool) -> Scalar {
        if is_doubtful { Scalar { doubt: self.format.mask(), slack: 0.0, ..self } } else { self }
    }

    pub(crate) fn with_doubt(self, doubt: u64) -> Scalar {
        Scalar { doubt: doubt & self.format.mask(), ..self }
    }

    /// Wholly in doubt if any bit of a source is.
    pub(crate) fn derived_from(self, sources: &[Scalar]) -> Scalar {
        self.doubted_if(sources.iter().any(|source| source.is_doubtful()))
    }

    pub(crate) fn is_doubtful(self) -> bool {
        self.doubt != 0 || self.slack > 0.0
    }

    /// Whether every other value would do as well.
    pub(crate) fn is_undefined(self) -> bool {
        self.doubt == self.format.mask() && self.slack == 0.0
    }

    pub(crate) fn is_true(self) -> bool {
        self.bits != 0
    }

    pub(crate) fn signed(self) -> i64 {
        let unused = 64 - self.format.width();
        (self.bits << unused) as i64 >> unused
    }

    pub(crate) fn integer(self, is_signed: bool) -> i128 {
        if is_signed { self.signed().into() } else { self.bits.into() }
    }

    pub(crate) fn number(self) -> f64 {
        self.format.float().map_or(self.bits as f64, |float| float.decode(self.bits))
    }

    /// The bits in doubt, with those that the slack may change.
    pub(crate) fn unsure_bits(self) -> u64 {
        if self.slack > 0.0 { self.format.mask() } else { self.doubt }
    }

    /// The same bits in another format of the same size.
    pub(crate) fn cast(self, format: Format) -> Scalar {
        let doubt = if self.slack > 0.0 && format.float().is_some() { 0 } else { self.unsure_bits() };
        if format == self.format {
            self
        } else {
            Scalar { format, bits: self.bits & format.mask(), ..self }.with_doubt(doubt)
        }
    }

    /// The bits from `shift` upwards.
    pub(crate) fn slice(self, shift: u32, format: Format) -> Scalar {
        Scalar::new(format, self.bits >> (shift & 63)).with_doubt(self.unsure_bits() >> (shift & 63))
    }

    /// The bits of the constituents side by side, the first one lowest.
    pub(crate) fn join(format: Format, constituents: impl DoubleEndedIterator<Item = Scalar>) -> Scalar {
        let (bits, doubt) = constituents.rev().fold((0u64, 0u64), |(bits, doubt), constituent| {
            let width = constituent.format.width();
            (bits.unbounded_shl(width) | constituent.bits, doubt.unbounded_shl(width) | constituent.unsure_bits())
        });
        Scalar::new(format, bits).with_doubt(doubt)
    }

    /// Whether `other` is a value that a correct implementation could give in place of this one.
    pub(crate) fn allows(self, other: Scalar) -> bool {
        let cast_from = || Float::new(self.format.width(), None).filter(|_| self.slack > 0.0);
        let Some(float) = self.format.float().or_else(cast_from) else {
            return (self.bits ^ other.bits) & !self.doubt == 0;
        };
        let expected = float.decode(self.bits);
        let found = float.decode(other.bits);
        if self.slack > 0.0 {
            return self.bits == other.bits || (expected - found).abs() <= self.slack;
        }
        self.is_undefined() || (self.bits ^ other.bits) & !self.doubt == 0 && expected.is_nan() == found.is_nan()
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.format {
            _ if self.is_undefined() => return f.write_str("an undefined value"),
            Format::Bool => write!(f, "{}", self.is_true()),
            Format::Int(_) if self.signed().unsigned_abs() < 1 << 16 => write!(f, "{}", self.signed()),
            Format::Float(Float::DOUBLE) => write!(f, "{:?}", self.number()),
            Format::Float(_) => write!(f, "{:?}", self.number() as f32),
            _ => write!(f, "{:#x}", self.bits),
        }?;
        if self.slack > 0.0 { write!(f, " (give or take {:.1e})", self.slack) } else { Ok(()) }
    }
}

/// One separately addressed piece of memory in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RegionId(pub u32);

impl RegionId {
    /// The memory that physical addresses refer to.
    pub(crate) const DEVICE: RegionId = RegionId(0);
}

/// How the matrices in a member of a block lie in memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MatrixLayout {
    /// Zero if none is given.
    pub stride: u32,
    pub is_row_major: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pointer {
    pub region: RegionId,
    pub offset: u64,
    /// Whether `Offset` and the strides apply, and not the natural layout.
    pub is_explicit: bool,
    pub matrix: MatrixLayout,
    pub is_volatile: bool,
    pub is_doubtful: bool,
    pub is_out_of_bounds: bool,
}

impl Pointer {
    /// Marks the address of something outside device memory.
    const VARIABLE: u64 = 0x7a << 56;

    /// Offsets wrap around here, so that adding a size to one cannot overflow.
    const OFFSETS: u64 = u64::MAX >> 2;

    pub(crate) fn new(region: RegionId, offset: u64, is_explicit: bool) -> Pointer {
        let offset = offset & Pointer::OFFSETS;
        let matrix = MatrixLayout::default();
        Pointer { region, offset, is_explicit, matrix, is_volatile: false, is_doubtful: false, is_out_of_bounds: false }
    }

    pub(crate) fn from_address(address: Scalar, is_explicit: bool) -> Pointer {
        let (region, offset) = match address.bits ^ Pointer::VARIABLE {
            rest if rest >> 56 == 0 => (RegionId((rest >> 32) as u32), rest & 0xffff_ffff),
            _ => (RegionId::DEVICE, address.bits),
        };
        Pointer { is_doubtful: address.is_doubtful(), ..Pointer::new(region, offset, is_explicit) }
    }

    /// Where a variable lies is up to the implementation, so its address is in doubt.
    pub(crate) fn address(self, format: Format) -> Scalar {
        match self.region {
            RegionId::DEVICE => Scalar::new(format, self.offset).doubted_if(self.is_doubtful),
            RegionId(region) => {
                Scalar::new(format, (Pointer::VARIABLE | u64::from(region) << 32).wrapping_add(self.offset))
                    .doubted_if(true)
            }
        }
    }

    pub(crate) fn advance(self, bytes: u64) -> Pointer {
        Pointer { offset: self.offset.wrapping_add(bytes) & Pointer::OFFSETS, ..self }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Scalar(Scalar),
    Pointer(Pointer),
    Composite(Rc<[Value]>),
}

impl Value {
    /// The result of an instruction that has none.
    pub(crate) const VOID: Value =
        Value::Scalar(Scalar { format: Format::Bool, bits: 0, doubt: 0, slack: 0.0, scale: 0.0 });

    /// A scalar, or the address that a pointer holds.
    pub(crate) fn scalar(&self) -> Option<Scalar> {
        match self {
            Value::Scalar(scalar) => Some(*scalar),
            Value::Pointer(pointer) => Some(pointer.address(Format::Address(64))),
            Value::Composite(_) => None,
        }
    }

    pub(crate) fn pointer(&self) -> Option<Pointer> {
        if let Value::Pointer(pointer) = self { Some(*pointer) } else { None }
    }

    /// The constituents of a composite; any other value is its own only constituent.
    pub(crate) fn constituents(&self) -> &[Value] {
        if let Value::Composite(constituents) = self { constituents } else { std::slice::from_ref(self) }
    }

    /// All the scalars, in order.
    pub(crate) fn leaves(&self) -> Vec<Scalar> {
        let mut leaves = Vec::with_capacity(4);
        self.push_leaves(&mut leaves);
        leaves
    }

    pub(crate) fn push_leaves(&self, leaves: &mut Vec<Scalar>) {
        match self {
            Value::Composite(constituents) => {
                constituents.iter().for_each(|constituent| constituent.push_leaves(leaves))
            }
            _ => leaves.extend(self.scalar()),
        }
    }

    /// A vector, or a scalar if there is only one.
    pub(crate) fn vector(lanes: impl IntoIterator<Item = Scalar>) -> Value {
        let lanes: Rc<[Value]> = lanes.into_iter().map(Value::Scalar).collect();
        if let [only] = &*lanes { only.clone() } else { Value::Composite(lanes) }
    }

    pub(crate) fn map(&self, change: &mut impl FnMut(Scalar) -> Scalar) -> Value {
        match self {
            Value::Scalar(scalar) => change(*scalar).into(),
            Value::Pointer(_) => self.clone(),
            Value::Composite(constituents) => constituents.iter().map(|constituent| constituent.map(change)).collect(),
        }
    }

    pub(crate) fn doubted_if(self, is_doubtful: bool) -> Value {
        match self {
            _ if !is_doubtful => self,
            Value::Scalar(scalar) => scalar.doubted_if(true).into(),
            Value::Pointer(pointer) => Value::Pointer(Pointer { is_doubtful, ..pointer }),
            Value::Composite(constituents) => {
                constituents.iter().map(|constituent| constituent.clone().doubted_if(true)).collect()
            }
        }
    }

    /// An undefined value of the same type.
    pub(crate) fn undefined(&self) -> Value {
        self.map(&mut |scalar| Scalar::undefined(scalar.format)).doubted_if(true)
    }
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Value {
        Value::Scalar(scalar)
    }
}

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(constituents: I) -> Value {
        Value::Composite(constituents.into_iter().collect())
    }
}
