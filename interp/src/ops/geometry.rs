//! Vectors and matrices of floats, written out in scalar arithmetic.

use spv_opt_ir::grammar::{Glsl, Op};

use super::Operation;
use crate::math::Math;
use crate::value::{Scalar, Value};

/// A list of columns.
type Matrix = Vec<Vec<Scalar>>;

fn columns(matrix: &Value) -> Matrix {
    matrix.constituents().iter().map(Value::leaves).collect()
}

fn rows(matrix: &Value) -> Matrix {
    let columns = columns(matrix);
    let row = |index| columns.iter().filter_map(|column| column.get(index).copied()).collect();
    (0..columns.first().map_or(0, Vec::len)).map(row).collect()
}

pub(super) fn evaluate(operation: &Operation) -> Option<Value> {
    let math = operation.math;
    let dot_each =
        |lines: &Matrix, vector: &Value| Value::vector(lines.iter().map(|line| math.dot(line, &vector.leaves())));
    Some(match (operation.op, &operation.values[..]) {
        (Op::Dot, [a, b]) => math.dot(&a.leaves(), &b.leaves()).into(),
        (Op::FDot2MixAcc32VALVE | Op::FDot2MixAcc16VALVE | Op::FDot4MixAcc32VALVE, [a, b, sum]) => {
            math.add(math.dot(&a.leaves(), &b.leaves()), sum.scalar()?).into()
        }
        (Op::Transpose, [matrix]) => rows(matrix).into_iter().map(Value::vector).collect(),
        (Op::MatrixTimesVector, [matrix, vector]) => dot_each(&rows(matrix), vector),
        (Op::VectorTimesMatrix, [vector, matrix]) => dot_each(&columns(matrix), vector),
        (Op::MatrixTimesMatrix, [a, b]) => b.constituents().iter().map(|column| dot_each(&rows(a), column)).collect(),
        (Op::OuterProduct, [a, b]) => b.leaves().into_iter().map(|b| a.map(&mut |a| math.mul(a, b))).collect(),
        _ => return None,
    })
}

/// The geometric functions, which `OpenCL.std` shares with `GLSL.std.450`.
pub(super) fn function(operation: &Operation, function: Glsl) -> Option<Value> {
    let math = operation.math;
    let length = |vector: &[Scalar]| match vector {
        &[only] => math.roughly([only], |[x]| x.abs()),
        _ => math.roughly([math.dot(vector, vector)], |[x]| libm::sqrt(x)),
    };
    let is_negative = |x| math.compare(x, math.constant(0.0), [true, false, false, false]);
    let a = operation.leaves(0)?;
    let with_second = |function: &dyn Fn(Scalar, Scalar) -> Scalar| {
        Some(a.iter().zip(operation.leaves(1)?).map(|(&a, b)| function(a, b)).collect::<Vec<_>>())
    };
    Some(match function {
        Glsl::Length => length(&a).into(),
        Glsl::Distance => length(&with_second(&|a, b| math.sub(a, b))?).into(),
        Glsl::Normalize => Value::vector(a.iter().map(|&lane| math.div(lane, length(&a)))),
        Glsl::Cross => {
            let b = operation.leaves(1).filter(|b| b.len() >= 3 && a.len() >= 3)?;
            let minor = |i: usize, j: usize| math.sub(math.mul(a[i], b[j]), math.mul(a[j], b[i]));
            Value::vector([minor(1, 2), minor(2, 0), minor(0, 1), math.constant(0.0)].into_iter().take(a.len()))
        }
        Glsl::FaceForward => {
            let faces = is_negative(math.dot(&operation.leaves(2)?, &operation.leaves(1)?));
            let sign = math.constant(if faces.is_true() { 1.0 } else { -1.0 }).derived_from(&[faces]);
            Value::vector(a.iter().map(|&lane| math.mul(lane, sign)))
        }
        Glsl::Reflect => {
            let twice = math.mul(math.constant(2.0), math.dot(&operation.leaves(1)?, &a));
            Value::vector(with_second(&|incident, normal| math.sub(incident, math.mul(twice, normal)))?)
        }
        Glsl::Refract => {
            let one = math.constant(1.0);
            let eta = operation.scalar(2)?;
            let cosine = math.dot(&operation.leaves(1)?, &a);
            let k = math.sub(one, math.mul(math.mul(eta, eta), math.sub(one, math.mul(cosine, cosine))));
            let along_normal = math.add(math.mul(eta, cosine), math.roughly([k], |[k]| libm::sqrt(k)));
            let reflects = is_negative(k);
            Value::vector(with_second(&|incident, normal| {
                let refracted = math.sub(math.mul(eta, incident), math.mul(along_normal, normal));
                if reflects.is_true() { math.constant(0.0) } else { refracted }.derived_from(&[reflects])
            })?)
        }
        Glsl::Determinant => determinant(math, &square(operation)?).into(),
        Glsl::MatrixInverse => {
            let matrix = square(operation)?;
            let whole = determinant(math, &matrix);
            let entry = |column, row| math.div(cofactor(math, &matrix, row, column), whole);
            (0..matrix.len()).map(|column| Value::vector((0..matrix.len()).map(|row| entry(column, row)))).collect()
        }
        _ => return None,
    })
}

fn square(operation: &Operation) -> Option<Matrix> {
    let matrix = columns(operation.values.first()?);
    (matrix.len() <= 4 && matrix.iter().all(|column| column.len() == matrix.len())).then_some(matrix)
}

fn determinant(math: Math, matrix: &Matrix) -> Scalar {
    let terms = (0..matrix.len()).map(|column| math.mul(matrix[column][0], cofactor(math, matrix, column, 0)));
    if matrix.is_empty() { math.constant(1.0) } else { math.sum(terms) }
}

fn cofactor(math: Math, matrix: &Matrix, column: usize, row: usize) -> Scalar {
    let mut minor = matrix.clone();
    minor.remove(column);
    minor.iter_mut().for_each(|column| _ = column.remove(row));
    let value = determinant(math, &minor);
    if (column + row).is_multiple_of(2) { value } else { math.exactly([value], |[x]| -x) }
}
