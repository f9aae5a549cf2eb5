//! `OpenCL.std`

use spv_opt_ir::grammar::{StorageClass as Class, *};

use crate::check::*;

pub(super) static TABLE: Table<{ OpenCl::UMadHi.0 as usize + 1 }> = Table::new(&[RULES]);

/// A scalar or a vector of a length that OpenCL has.
const fn any_length(scalar: TypeConstraint) -> TypeConstraint {
    scalar.or_vector().lanes(&[1, 2, 3, 4, 8, 16])
}

const FLOATN: TypeConstraint = any_length(FLOAT);
const INTN: TypeConstraint = any_length(INT);
const NUMBERN: TypeConstraint = any_length(NUMBER);
const GEOMETRIC: TypeConstraint = FLOATS.lanes(&[1, 2, 3, 4]);
const SHUFFLED: TypeConstraint = NUMBER.vector().lanes(&[2, 4, 8, 16]);
const EXPONENT: TypeConstraint = INTS.bits(32).lanes_of(RESULT);
const WRITABLE: &[Class] = &[Class::Generic, Class::CrossWorkgroup, Class::Workgroup, Class::Function];
const READABLE: &[Class] =
    &[Class::Generic, Class::CrossWorkgroup, Class::Workgroup, Class::Function, Class::UniformConstant];
const HALF: TypeConstraint = FLOAT.bits(16);

const RULES: &[Row] = rules! { OpenCl:
    #[memo]
    Acos | Acosh | Acospi | Asin | Asinh | Asinpi | Atan | Atan2 | Atanh | Atanpi | Atan2pi | Cbrt | Ceil | Copysign
        | Cos | Cosh | Cospi | Erfc | Erf | Exp | Exp2 | Exp10 | Expm1 | Fabs | Fdim | Floor | Fma | Fmax | Fmin | Fmod
        | Hypot | Lgamma | Log | Log2 | Log10 | Log1p | Logb | Mad | Maxmag | Minmag | Nextafter | Pow | Powr
        | Remainder | Rint | Round | Rsqrt | Sin | Sinh | Sinpi | Sqrt | Tan | Tanh | Tanpi | Tgamma | Trunc
        | HalfCos | HalfDivide | HalfExp | HalfExp2 | HalfExp10 | HalfLog | HalfLog2 | HalfLog10 | HalfPowr
        | HalfRecip | HalfRsqrt | HalfSin | HalfSqrt | HalfTan | NativeCos | NativeDivide | NativeExp | NativeExp2
        | NativeExp10 | NativeLog | NativeLog2 | NativeLog10 | NativePowr | NativeRecip | NativeRsqrt | NativeSin
        | NativeSqrt | NativeTan | Fclamp | Degrees | FmaxCommon | FminCommon | Mix | Radians | Step | Smoothstep
        | Sign (SAME, SAME, SAME) -> FLOATN;
    #[memo] Fract | Modf | Sincos (SAME, SAME.behind(WRITABLE)) -> FLOATN;
    #[memo] Frexp | LgammaR (SAME, EXPONENT.behind(WRITABLE)) -> FLOATN;
    #[memo] Remquo (SAME, SAME, EXPONENT.behind(WRITABLE)) -> FLOATN;
    #[memo] Ilogb (FLOATS.lanes_of(RESULT)) -> INTN.bits(32);
    #[memo] Ldexp | Pown | Rootn (SAME, EXPONENT) -> FLOATN;
    #[memo] Nan (INTS.like(RESULT)) -> FLOATN;

    #[memo]
    SAbs | UAbs | SAbsDiff | UAbsDiff | SAddSat | UAddSat | SHadd | UHadd | SRhadd | URhadd | SClamp | UClamp | Clz
        | Ctz | SMadHi | UMadHi | SMadSat | UMadSat | SMax | UMax | SMin | UMin | SMulHi | UMulHi | Rotate | SSubSat
        | USubSat | Popcount (SAME, SAME, SAME) -> INTN;
    #[memo] SMad24 | UMad24 | SMul24 | UMul24 (SAME, SAME, SAME) -> INTN.bits(32);
    #[memo] SUpsample | UUpsample (INTS.lanes_of(RESULT), VALUE.type_of(0)) -> INTN, then upsample;

    #[memo] Cross (SAME, SAME) -> FLOAT.vector().lanes(&[3, 4]);
    #[memo] Distance | FastDistance | Length | FastLength (GEOMETRIC.scalar_of(RESULT), VALUE.type_of(0)) -> FLOAT;
    #[memo] Normalize | FastNormalize (SAME) -> GEOMETRIC;
    #[memo] Bitselect (SAME, SAME, SAME) -> NUMBERN;
    #[memo] Select (SAME, SAME, INTS.like(RESULT)) -> NUMBERN;
    #[memo] Shuffle (SHUFFLED.scalar_of(RESULT), INTS.like(RESULT)) -> SHUFFLED;
    #[memo] Shuffle2 (SHUFFLED.scalar_of(RESULT), VALUE.type_of(0), INTS.like(RESULT)) -> SHUFFLED;

    #[memo] Vloadn (INT, COMPONENT.behind(READABLE)) -> NUMBERN.vector(), then load;
    #[memo] VloadHalf (INT, HALF.behind(READABLE)) -> FLOAT, then load;
    #[memo] VloadHalfn | VloadaHalfn (INT, HALF.behind(READABLE)) -> FLOATN.vector(), then load;
    #[memo] Vstoren (NUMBERN.vector(), INT, SCALAR.scalar_of(0).behind(WRITABLE)) -> VOID, then second_is_size;
    #[memo]
    VstoreHalf | VstoreHalfR (FLOAT.either_bits(32, 64), INT, HALF.behind(WRITABLE)) -> VOID, then second_is_size;
    #[memo] VstoreHalfn | VstoreHalfnR | VstoreaHalfn | VstoreaHalfnR
        (FLOATN.vector().either_bits(32, 64), INT, HALF.behind(WRITABLE)) -> VOID, then second_is_size;
    #[memo] Prefetch (NUMBERN.behind(&[Class::CrossWorkgroup]), INT) -> VOID, then second_is_size;
    #[memo] Printf (VALUE.behind(READABLE)) -> INT32, then printf;
};

fn upsample(c: &Check) -> Result {
    let half = c.type_at(0)?;
    let whole = c.result()?;
    let doubles = matches!((c.shape(half).width, c.shape(whole).width), (8, 16) | (16, 32) | (32, 64));
    ensure!(doubles, "result-type", "{} is not twice as wide as {}", whole, half);
    Ok(())
}

/// The operand at `index` is a `size_t`.
fn is_size(c: &Check, index: usize) -> Result {
    match c.addressing {
        AddressingModel::Physical32 | AddressingModel::Physical64 => c.expect(index, &c.size_type()),
        other => fail!("address", "{} needs physical addressing, not {}", c.title(), other),
    }
}

fn second_is_size(c: &Check) -> Result {
    is_size(c, 1)
}

fn load(c: &Check) -> Result {
    let ty = c.result()?;
    let count = c.optional_word(2).unwrap_or(1);
    ensure!(c.shape(ty).lanes == count, "result-type", "{} components are loaded, but the result is {}", count, ty);
    is_size(c, 0)
}

fn printf(c: &Check) -> Result {
    let format = c.type_at(0)?;
    if c.storage_class(format) != Some(Class::UniformConstant)
        && !c.declares_extension(Extension::EXT_relaxed_printf_string_address_space)
    {
        return c.expect(0, &VALUE.behind(&[Class::UniformConstant]));
    }
    let is_text = c.pointee(format).is_none_or(|text| INT.bits(8).admits(c, c.without_array(text)));
    ensure!(is_text, "operand-type", "the format must point to 8-bit integers, but is {}", format);
    Ok(())
}
