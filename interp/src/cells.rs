//! Sparse memory that is addressed by the byte, yet keeps each value whole until a part of it is overwritten.

use std::collections::BTreeMap;

use crate::value::{Format, Scalar, Value};

const BYTE: Format = Format::Int(8);
const MAX_CELL_BYTES: u64 = 8;

#[derive(Clone)]
struct Cell {
    size: u64,
    /// A scalar or a pointer.
    value: Value,
}

impl Cell {
    fn scalar(&self) -> Scalar {
        match self.value {
            Value::Scalar(scalar) => scalar,
            Value::Pointer(pointer) => pointer.address(Format::Address(self.size as u8 * 8)),
            Value::Composite(_) => Scalar::undefined(BYTE),
        }
    }
}

/// Cells that do not overlap, by their first byte. Offsets stay below 2^63.
#[derive(Clone, Default)]
pub(crate) struct Cells(BTreeMap<u64, Cell>);

impl Cells {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u64, Scalar)> {
        self.0.iter().map(|(&offset, cell)| (offset, cell.scalar()))
    }

    /// The value that starts at `offset`.
    pub(crate) fn get(&self, offset: u64) -> Option<&Value> {
        self.0.get(&offset).map(|cell| &cell.value)
    }

    fn overlapping(&self, offset: u64, size: u64) -> impl Iterator<Item = (u64, &Cell)> {
        let near = self.0.range(offset.saturating_sub(MAX_CELL_BYTES - 1)..offset + size);
        near.map(|(&start, cell)| (start, cell)).filter(move |(start, cell)| start + cell.size > offset)
    }

    /// Reads a scalar. `unwritten` supplies the whole of it, or the bytes that no cell holds.
    pub(crate) fn read(&self, offset: u64, format: Format, mut unwritten: impl FnMut(u64, Format) -> Scalar) -> Scalar {
        if let Some(cell) = self.0.get(&offset).filter(|cell| cell.size == format.size()) {
            return cell.scalar().cast(format);
        }
        if self.overlapping(offset, format.size()).next().is_none() {
            return unwritten(offset, format);
        }
        let bytes = (offset..offset + format.size()).map(|at| match self.overlapping(at, 1).next() {
            Some((start, cell)) => cell.scalar().slice((at - start) as u32 * 8, BYTE),
            None => unwritten(at, BYTE),
        });
        Scalar::join(format, bytes)
    }

    pub(crate) fn write(&mut self, offset: u64, size: u64, value: Value) {
        if let Some(cell) = self.0.get_mut(&offset).filter(|cell| cell.size == size) {
            cell.value = value;
            return;
        }
        let broken: Vec<_> = self.overlapping(offset, size).map(|(start, cell)| (start, cell.clone())).collect();
        for (start, cell) in broken {
            self.0.remove(&start);
            for at in (start..start + cell.size).filter(|at| !(offset..offset + size).contains(at)) {
                self.0.insert(at, Cell { size: 1, value: cell.scalar().slice((at - start) as u32 * 8, BYTE).into() });
            }
        }
        self.0.insert(offset, Cell { size, value });
    }
}
