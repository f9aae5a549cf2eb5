//! The peephole rules. A variable whose name starts with `c` or `d` is a constant, and any other is any value. `[Op ..]`
//! is from `GLSL.std.450`.
//!
//! After `if` a rule lists the fast-math flags that it needs; without them it has to be exact. After `where` it asks
//! for the known bits of its variables. It must make the expression smaller, which is why rewriting ends. The rules of
//! one operation stand together, and the first that fits is used. No rule makes an unordered comparison, since naga reads
//! those as ordered ones. What follows from known bits or from a select of constants needs no rule; see `bounds.rs`.
//!
//! `cargo xtask prove` proves each rule.

use spv_opt_ir::analysis::{FastMathFlags, Operation, Word};
use spv_opt_ir::grammar::{Glsl, Op};

use super::pattern::{Pattern, Rule, Variable, pattern, predicate, predicate_terms, rules};

rules! {
    add_zero:         (IAdd x 0)                                      => x;
    add_negation:     (IAdd x (SNegate y))                            => (ISub x y);
    add_back:         (IAdd (ISub x y) y)                             => x;
    add_add:          (IAdd (IAdd x c) d)                             => (IAdd x (IAdd c d));
    add_sub:          (IAdd (ISub x c) d)                             => (IAdd x (ISub d c));
    add_sub_from:     (IAdd (ISub c x) d)                             => (ISub (IAdd c d) x);
    add_sums:         (IAdd (IAdd x c) (IAdd y d))                    => (IAdd (IAdd x y) (IAdd c d));
    add_products:     (IAdd (IMul x y) (IMul x z))                    => (IMul x (IAdd y z));
    add_multiples:    (IAdd (IMul y x) (IMul z x))                    => (IMul (IAdd y z) x);
    sub_zero:         (ISub x 0)                                      => x;
    sub_self:         (ISub x x)                                      => 0;
    sub_from_zero:    (ISub 0 x)                                      => (SNegate x);
    sub_negation:     (ISub x (SNegate y))                            => (IAdd x y);
    sub_of_add:       (ISub (IAdd x y) y)                             => x;
    sub_of_sub:       (ISub x (ISub x y))                             => y;
    sub_add:          (ISub (IAdd x c) d)                             => (IAdd x (ISub c d));
    sub_sub:          (ISub (ISub x c) d)                             => (ISub x (IAdd c d));
    sub_sum:          (ISub d (IAdd x c))                             => (ISub (ISub d c) x);
    sub_difference:   (ISub d (ISub c x))                             => (IAdd x (ISub d c));
    sub_from_sub:     (ISub (ISub c x) d)                             => (ISub (ISub c d) x);
    sub_lessened:     (ISub d (ISub x c))                             => (ISub (IAdd d c) x);
    sub_of_negation:  (ISub (SNegate x) c)                            => (ISub (SNegate c) x);
    sub_common:       (ISub (IAdd x y) (IAdd x z))                    => (ISub y z);
    sub_products:     (ISub (IMul x y) (IMul x z))                    => (IMul x (ISub y z));
    sub_multiples:    (ISub (IMul y x) (IMul z x))                    => (IMul (ISub y z) x);
    sub_quotient:     (ISub x (IMul (UDiv x y) y))                    => (UMod x y);
    mul_zero:         (IMul x 0)                                      => 0;
    mul_one:          (IMul x 1)                                      => x;
    mul_minus_one:    (IMul x {-1})                                   => (SNegate x);
    mul_mul:          (IMul (IMul x c) d)                             => (IMul x (IMul c d));
    mul_negation:     (IMul (SNegate x) c)                            => (IMul x (SNegate c));
    mul_negations:    (IMul (SNegate x) (SNegate y))                  => (IMul x y);
    mul_products:     (IMul (IMul x c) (IMul y d))                    => (IMul (IMul x y) (IMul c d));
    udiv_one:         (UDiv x 1)                                      => x;
    udiv_self:        (UDiv x x)                                      => 1;
    zero_udiv:        (UDiv 0 x)                                      => 0;
    sdiv_one:         (SDiv x 1)                                      => x;
    sdiv_self:        (SDiv x x)                                      => 1;
    zero_sdiv:        (SDiv 0 x)                                      => 0;
    umod_one:         (UMod x 1)                                      => 0;
    umod_self:        (UMod x x)                                      => 0;
    zero_umod:        (UMod 0 x)                                      => 0;
    umod_twice:       (UMod (UMod x y) y)                             => (UMod x y);
    smod_one:         (SMod x 1)                                      => 0;
    smod_self:        (SMod x x)                                      => 0;
    zero_smod:        (SMod 0 x)                                      => 0;
    srem_one:         (SRem x 1)                                      => 0;
    srem_self:        (SRem x x)                                      => 0;
    zero_srem:        (SRem 0 x)                                      => 0;
    negate_twice:     (SNegate (SNegate x))                           => x;
    negate_sub:       (SNegate (ISub x y))                            => (ISub y x);
    negate_add:       (SNegate (IAdd x c))                            => (ISub (SNegate c) x);
    negate_mul:       (SNegate (IMul x c))                            => (IMul x (SNegate c));
    negate_div:       (SNegate (SDiv x c))                            => (SDiv x (SNegate c)) where (unsigned_min(c) > 1 && unsigned_max(c) < sign_bit(c) || unsigned_min(c) > sign_bit(c));
    negate_inverse:   (SNegate (SDiv c x))                            => (SDiv (SNegate c) x) where (unsigned_max(c) < sign_bit(c) || unsigned_min(c) > sign_bit(c));

    and_self:         (BitwiseAnd x x)                                => x;
    and_and:          (BitwiseAnd (BitwiseAnd x c) d)                 => (BitwiseAnd x (BitwiseAnd c d));
    and_hides_or:     (BitwiseAnd (BitwiseOr x d) c)                  => (BitwiseAnd x c) where (maybe_ones(d) & maybe_ones(c) == 0);
    and_hides_xor:    (BitwiseAnd (BitwiseXor x d) c)                 => (BitwiseAnd x c) where (maybe_ones(d) & maybe_ones(c) == 0);
    and_hides_add:    (BitwiseAnd (IAdd x d) c)                       => (BitwiseAnd x c) where (maybe_ones(d) & significant_bits(c) == 0);
    and_hides_sub:    (BitwiseAnd (ISub x d) c)                       => (BitwiseAnd x c) where (maybe_ones(d) & significant_bits(c) == 0);
    and_ands:         (BitwiseAnd (BitwiseAnd x c) (BitwiseAnd y d))  => (BitwiseAnd (BitwiseAnd x y) (BitwiseAnd c d));
    or_zero:          (BitwiseOr x 0)                                 => x;
    or_ones:          (BitwiseOr x {-1})                              => {-1};
    or_self:          (BitwiseOr x x)                                 => x;
    or_or:            (BitwiseOr (BitwiseOr x c) d)                   => (BitwiseOr x (BitwiseOr c d));
    or_ors:           (BitwiseOr (BitwiseOr x c) (BitwiseOr y d))     => (BitwiseOr (BitwiseOr x y) (BitwiseOr c d));
    xor_zero:         (BitwiseXor x 0)                                => x;
    xor_ones:         (BitwiseXor x {-1})                             => (Not x);
    xor_self:         (BitwiseXor x x)                                => 0;
    xor_back:         (BitwiseXor (BitwiseXor x y) y)                 => x;
    xor_xor:          (BitwiseXor (BitwiseXor x c) d)                 => (BitwiseXor x (BitwiseXor c d));
    xor_xors:         (BitwiseXor (BitwiseXor x c) (BitwiseXor y d))  => (BitwiseXor (BitwiseXor x y) (BitwiseXor c d));
    invert_twice:     (Not (Not x))                                   => x;
    left_by_zero:     (ShiftLeftLogical x 0)                          => x;
    zero_left:        (ShiftLeftLogical 0 x)                          => 0;
    right_by_zero:    (ShiftRightLogical x 0)                         => x;
    zero_right:       (ShiftRightLogical 0 x)                         => 0;
    signed_by_zero:   (ShiftRightArithmetic x 0)                      => x;
    zero_signed:      (ShiftRightArithmetic 0 x)                      => 0;
    ones_signed:      (ShiftRightArithmetic {-1} x)                   => {-1};

    equal_self:       (IEqual x x)                                    => true;
    equal_sum:        (IEqual (IAdd x c) d)                           => (IEqual x (ISub d c));
    equal_difference: (IEqual (ISub x y) 0)                           => (IEqual x y);
    unequal_self:     (INotEqual x x)                                 => false;
    below_self:       (ULessThan x x)                                 => false;
    less_self:        (SLessThan x x)                                 => false;
    above_self:       (UGreaterThan x x)                              => false;
    greater_self:     (SGreaterThan x x)                              => false;
    up_to_self:       (ULessThanEqual x x)                            => true;
    at_most_self:     (SLessThanEqual x x)                            => true;
    from_self:        (UGreaterThanEqual x x)                         => true;
    at_least_self:    (SGreaterThanEqual x x)                         => true;

    both_true:        (LogicalAnd x true)                             => x;
    both_false:       (LogicalAnd x false)                            => false;
    both_self:        (LogicalAnd x x)                                => x;
    both_opposite:    (LogicalAnd x (LogicalNot x))                   => false;
    either_true:      (LogicalOr x true)                              => true;
    either_false:     (LogicalOr x false)                             => x;
    either_self:      (LogicalOr x x)                                 => x;
    either_opposite:  (LogicalOr x (LogicalNot x))                    => true;
    either_rest:      (LogicalOr x (LogicalAnd (LogicalNot x) y))     => (LogicalOr x y);
    is_true:          (LogicalEqual x true)                           => x;
    is_false:         (LogicalEqual x false)                          => (LogicalNot x);
    is_not_false:     (LogicalNotEqual x false)                       => x;
    is_not_true:      (LogicalNotEqual x true)                        => (LogicalNot x);
    not_twice:        (LogicalNot (LogicalNot x))                     => x;
    not_equal:        (LogicalNot (IEqual x y))                       => (INotEqual x y);
    not_unequal:      (LogicalNot (INotEqual x y))                    => (IEqual x y);
    not_below:        (LogicalNot (ULessThan x y))                    => (UGreaterThanEqual x y);
    not_up_to:        (LogicalNot (ULessThanEqual x y))               => (UGreaterThan x y);
    not_above:        (LogicalNot (UGreaterThan x y))                 => (ULessThanEqual x y);
    not_from:         (LogicalNot (UGreaterThanEqual x y))            => (ULessThan x y);
    not_less:         (LogicalNot (SLessThan x y))                    => (SGreaterThanEqual x y);
    not_at_most:      (LogicalNot (SLessThanEqual x y))               => (SGreaterThan x y);
    not_greater:      (LogicalNot (SGreaterThan x y))                 => (SLessThanEqual x y);
    not_at_least:     (LogicalNot (SGreaterThanEqual x y))            => (SLessThan x y);
    not_funequal:     (LogicalNot (FUnordNotEqual x y))               => (FOrdEqual x y);
    not_fless:        (LogicalNot (FUnordLessThan x y))               => (FOrdGreaterThanEqual x y);
    not_fat_most:     (LogicalNot (FUnordLessThanEqual x y))          => (FOrdGreaterThan x y);
    not_fgreater:     (LogicalNot (FUnordGreaterThan x y))            => (FOrdLessThanEqual x y);
    not_fat_least:    (LogicalNot (FUnordGreaterThanEqual x y))       => (FOrdLessThan x y);
    not_alike:        (LogicalNot (LogicalEqual x y))                 => (LogicalNotEqual x y);
    not_unlike:       (LogicalNot (LogicalNotEqual x y))              => (LogicalEqual x y);

    select_true:      (Select true x y)                               => x;
    select_false:     (Select false x y)                              => y;
    select_same:      (Select x y y)                                  => y;
    select_not:       (Select (LogicalNot x) y z)                     => (Select x z y);
    select_again:     (Select x (Select x y z) z)                     => (Select x y z);
    select_itself:    (Select x true false)                           => x;
    select_opposite:  (Select x false true)                           => (LogicalNot x);
    select_and:       (Select x y false)                              => (LogicalAnd x y) if NO_POISON;
    select_and_self:  (Select x y x)                                  => (LogicalAnd x y) if NO_POISON;
    select_or:        (Select x true y)                               => (LogicalOr x y) if NO_POISON;
    select_or_self:   (Select x x y)                                  => (LogicalOr x y) if NO_POISON;

    fadd_minus_zero:  (FAdd x {-0.0})                                 => x if PLAIN_FLOATS;
    fadd_zero:        (FAdd x 0)                                      => x if PLAIN_FLOATS | NO_SIGNED_ZERO;
    fadd_negation:    (FAdd x (FNegate y))                            => (FSub x y) if PLAIN_FLOATS;
    fsub_zero:        (FSub x 0)                                      => x if PLAIN_FLOATS;
    fsub_from_zero:   (FSub 0 x)                                      => (FNegate x) if PLAIN_FLOATS | NO_SIGNED_ZERO;
    fsub_negation:    (FSub x (FNegate y))                            => (FAdd x y) if PLAIN_FLOATS;
    fsub_of_negation: (FSub (FNegate x) c)                            => (FSub (FNegate c) x) if PLAIN_FLOATS;
    fmul_one:         (FMul x 1)                                      => x if PLAIN_FLOATS;
    fmul_minus_one:   (FMul x {-1})                                   => (FNegate x) if PLAIN_FLOATS;
    fmul_zero:        (FMul x 0)                                      => 0 if NOT_NAN | NOT_INF | NO_SIGNED_ZERO;
    fmul_negations:   (FMul (FNegate x) (FNegate y))                  => (FMul x y) if PLAIN_FLOATS;
    fmul_negation:    (FMul (FNegate x) c)                            => (FMul x (FNegate c)) if PLAIN_FLOATS;
    fmul_fmul:        (FMul (FMul x c) d)                             => (FMul x (FMul c d)) if INEXACT;
    scale_by_one:     (VectorTimesScalar x 1)                         => x if PLAIN_FLOATS;
    scale_by_zero:    (VectorTimesScalar x 0)                         => 0 if NOT_NAN | NOT_INF | NO_SIGNED_ZERO;
    scale_zero:       (VectorTimesScalar 0 x)                         => 0 if NOT_NAN | NOT_INF | NO_SIGNED_ZERO;
    scale_twice:      (VectorTimesScalar (VectorTimesScalar x c) d)   => (VectorTimesScalar x (FMul c d)) if INEXACT;
    scale_negations:  (VectorTimesScalar (FNegate x) (FNegate y))     => (VectorTimesScalar x y) if PLAIN_FLOATS;
    dot_zero:         (Dot x 0)                                       => 0 if NOT_NAN | NOT_INF | NO_SIGNED_ZERO;
    fdiv_one:         (FDiv x 1)                                      => x if PLAIN_FLOATS;
    fdiv_negations:   (FDiv (FNegate x) (FNegate y))                  => (FDiv x y) if PLAIN_FLOATS;
    fnegate_twice:    (FNegate (FNegate x))                           => x if PLAIN_FLOATS;
    fnegate_sub:      (FNegate (FSub x y))                            => (FSub y x) if PLAIN_FLOATS | NO_SIGNED_ZERO;
    fnegate_mul:      (FNegate (FMul x c))                            => (FMul x (FNegate c)) if PLAIN_FLOATS;
    fnegate_add:      (FNegate (FAdd x c))                            => (FSub (FNegate c) x) if PLAIN_FLOATS | NO_SIGNED_ZERO;
    fnegate_div:      (FNegate (FDiv x c))                            => (FDiv x (FNegate c)) if PLAIN_FLOATS;
    fnegate_inverse:  (FNegate (FDiv c x))                            => (FDiv (FNegate c) x) if PLAIN_FLOATS;

    abs_twice:        [FAbs [FAbs x]]                                 => [FAbs x];
    abs_negation:     [FAbs (FNegate x)]                              => [FAbs x];
    floor_twice:      [Floor [Floor x]]                               => [Floor x];
    mix_none:         [FMix x y 0]                                    => x if FAST_MATH;
    mix_all:          [FMix x y 1]                                    => y if FAST_MATH;
    fma_of_zero:      [Fma x y 0]                                     => (FMul x y) if PLAIN_FLOATS | NO_SIGNED_ZERO;
    fma_by_one:       [Fma x 1 y]                                     => (FAdd x y) if PLAIN_FLOATS;
    fmin_self:        [FMin x x]                                      => x if PLAIN_FLOATS;
    fmax_self:        [FMax x x]                                      => x if PLAIN_FLOATS;
    umin_self:        [UMin x x]                                      => x;
    umax_self:        [UMax x x]                                      => x;
    smin_self:        [SMin x x]                                      => x;
    smax_self:        [SMax x x]                                      => x;
}
