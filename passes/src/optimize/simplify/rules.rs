//! The peephole rules. A variable whose name starts with `c` or `d` is a constant, and any other is any value. `[Op ..]`
//! is from `GLSL.std.450`.
//!
//! After `if` a rule lists the fast-math flags that it needs; without them it has to be exact. After `where` it asks
//! for the known bits of its variables. It must make the expression smaller, which is why rewriting ends. The rules of
//! one operation stand together, and the first that fits is used. No rule makes an unordered comparison, since naga reads
//! those as ordered ones.

use spv_opt_ir::analysis::{FastMathFlags, Operation};
use spv_opt_ir::grammar::{Glsl, Op};

use super::pattern::{Pattern, Rule, pattern, predicate, predicate_terms, rules};

rules! {
    add_zero:         (IAdd x 0)                                      => x;
    add_negation:     (IAdd x (SNegate y))                            => (ISub x y);
    add_back:         (IAdd (ISub x y) y)                             => x;
    add_add:          (IAdd (IAdd x c) d)                             => (IAdd x (IAdd c d));
    add_sub:          (IAdd (ISub x c) d)                             => (IAdd x (ISub d c));
    add_sub_from:     (IAdd (ISub c x) d)                             => (ISub (IAdd c d) x);
    sub_zero:         (ISub x 0)                                      => x;
    sub_self:         (ISub x x)                                      => 0;
    sub_from_zero:    (ISub 0 x)                                      => (SNegate x);
    sub_negation:     (ISub x (SNegate y))                            => (IAdd x y);
    sub_of_add:       (ISub (IAdd x y) y)                             => x;
    sub_of_sub:       (ISub x (ISub x y))                             => y;
    sub_add:          (ISub (IAdd x c) d)                             => (IAdd x (ISub c d));
    sub_sub:          (ISub (ISub x c) d)                             => (ISub x (IAdd c d));
    sub_sum:          (ISub d (IAdd x c))                             => (ISub (ISub d c) x);
    sub_quotient:     (ISub x (IMul (UDiv x y) y))                    => (UMod x y);
    mul_zero:         (IMul x 0)                                      => 0;
    mul_one:          (IMul x 1)                                      => x;
    mul_minus_one:    (IMul x {-1})                                   => (SNegate x);
    mul_mul:          (IMul (IMul x c) d)                             => (IMul x (IMul c d));
    mul_negation:     (IMul (SNegate x) c)                            => (IMul x (SNegate c));
    udiv_one:         (UDiv x 1)                                      => x;
    sdiv_one:         (SDiv x 1)                                      => x;
    umod_one:         (UMod x 1)                                      => 0;
    umod_twice:       (UMod (UMod x y) y)                             => (UMod x y);
    umod_of_less:     (UMod x c)                                      => x where (unsigned_max(x) < unsigned_min(c));
    smod_one:         (SMod x 1)                                      => 0;
    srem_one:         (SRem x 1)                                      => 0;
    negate_twice:     (SNegate (SNegate x))                           => x;
    negate_sub:       (SNegate (ISub x y))                            => (ISub y x);

    and_zero:         (BitwiseAnd x 0)                                => 0;
    and_ones:         (BitwiseAnd x {-1})                             => x;
    and_self:         (BitwiseAnd x x)                                => x;
    and_and:          (BitwiseAnd (BitwiseAnd x c) d)                 => (BitwiseAnd x (BitwiseAnd c d));
    and_keeps_all:    (BitwiseAnd x c)                                => x where (maybe_ones(x) & !known_ones(c) == 0);
    and_keeps_none:   (BitwiseAnd x c)                                => 0 where (maybe_ones(x) & maybe_ones(c) == 0);
    and_hides_or:     (BitwiseAnd (BitwiseOr x d) c)                  => (BitwiseAnd x c) where (maybe_ones(d) & maybe_ones(c) == 0);
    or_zero:          (BitwiseOr x 0)                                 => x;
    or_ones:          (BitwiseOr x {-1})                              => {-1};
    or_self:          (BitwiseOr x x)                                 => x;
    or_or:            (BitwiseOr (BitwiseOr x c) d)                   => (BitwiseOr x (BitwiseOr c d));
    xor_zero:         (BitwiseXor x 0)                                => x;
    xor_ones:         (BitwiseXor x {-1})                             => (Not x);
    xor_self:         (BitwiseXor x x)                                => 0;
    xor_back:         (BitwiseXor (BitwiseXor x y) y)                 => x;
    xor_xor:          (BitwiseXor (BitwiseXor x c) d)                 => (BitwiseXor x (BitwiseXor c d));
    invert_twice:     (Not (Not x))                                   => x;
    left_by_zero:     (ShiftLeftLogical x 0)                          => x;
    zero_left:        (ShiftLeftLogical 0 x)                          => 0;
    right_by_zero:    (ShiftRightLogical x 0)                         => x;
    zero_right:       (ShiftRightLogical 0 x)                         => 0;
    signed_by_zero:   (ShiftRightArithmetic x 0)                      => x;

    equal_self:       (IEqual x x)                                    => true;
    equal_sum:        (IEqual (IAdd x c) d)                           => (IEqual x (ISub d c));
    equal_difference: (IEqual (ISub x y) 0)                           => (IEqual x y);
    flag_is_set:      (IEqual (Select x 1 0) 1)                       => x;
    flag_is_clear:    (IEqual (Select x 1 0) 0)                       => (LogicalNot x);
    unequal_self:     (INotEqual x x)                                 => false;
    flag_not_clear:   (INotEqual (Select x 1 0) 0)                    => x;
    below_self:       (ULessThan x x)                                 => false;
    always_below:     (ULessThan x c)                                 => true where (unsigned_max(x) < unsigned_min(c));
    never_below:      (ULessThan x c)                                 => false where (unsigned_min(x) >= unsigned_max(c));
    zero_above:       (UGreaterThan 0 x)                              => false;
    always_above:     (UGreaterThan x c)                              => true where (unsigned_min(x) > unsigned_max(c));
    never_above:      (UGreaterThan x c)                              => false where (unsigned_max(x) <= unsigned_min(c));
    always_from:      (UGreaterThanEqual x c)                         => true where (unsigned_min(x) >= unsigned_max(c));
    never_from:       (UGreaterThanEqual x c)                         => false where (unsigned_max(x) < unsigned_min(c));
    zero_at_most:     (ULessThanEqual 0 x)                            => true;
    always_up_to:     (ULessThanEqual x c)                            => true where (unsigned_max(x) <= unsigned_min(c));
    never_up_to:      (ULessThanEqual x c)                            => false where (unsigned_min(x) > unsigned_max(c));
    less_self:        (SLessThan x x)                                 => false;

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
    fmul_one:         (FMul x 1)                                      => x if PLAIN_FLOATS;
    fmul_minus_one:   (FMul x {-1})                                   => (FNegate x) if PLAIN_FLOATS;
    fmul_zero:        (FMul x 0)                                      => 0 if NOT_NAN | NOT_INF | NO_SIGNED_ZERO;
    fmul_negations:   (FMul (FNegate x) (FNegate y))                  => (FMul x y) if PLAIN_FLOATS;
    fmul_negation:    (FMul (FNegate x) c)                            => (FMul x (FNegate c)) if PLAIN_FLOATS;
    fmul_fmul:        (FMul (FMul x c) d)                             => (FMul x (FMul c d)) if INEXACT;
    scale_by_one:     (VectorTimesScalar x 1)                         => x if PLAIN_FLOATS;
    scale_by_zero:    (VectorTimesScalar x 0)                         => 0 if NOT_NAN | NOT_INF | NO_SIGNED_ZERO;
    scale_twice:      (VectorTimesScalar (VectorTimesScalar x c) d)   => (VectorTimesScalar x (FMul c d)) if INEXACT;
    fdiv_one:         (FDiv x 1)                                      => x if PLAIN_FLOATS;
    fnegate_twice:    (FNegate (FNegate x))                           => x if PLAIN_FLOATS;
    fnegate_sub:      (FNegate (FSub x y))                            => (FSub y x) if PLAIN_FLOATS | NO_SIGNED_ZERO;
    fnegate_mul:      (FNegate (FMul x c))                            => (FMul x (FNegate c)) if PLAIN_FLOATS;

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
    umin_zero:        [UMin x 0]                                      => 0;
    umin_of_less:     [UMin x c]                                      => x where (unsigned_max(x) <= unsigned_min(c));
    umax_self:        [UMax x x]                                      => x;
    umax_zero:        [UMax x 0]                                      => x;
    smin_self:        [SMin x x]                                      => x;
    smax_self:        [SMax x x]                                      => x;
}
