//! What only kernels have: pipes, events, device-side enqueues and asynchronous copies.

use spv_opt_ir::grammar::{StorageClass as Class, *};

use super::memory;
use crate::check::*;

const PIPE: TypeConstraint = declared_by(Op::TypePipe);
const RESERVATION: TypeConstraint = declared_by(Op::TypeReserveId);
const PACKET: TypeConstraint = VALUE.behind(&[Class::Generic]);
const EVENT: TypeConstraint = declared_by(Op::TypeEvent);
const DEVICE_EVENT: TypeConstraint = declared_by(Op::TypeDeviceEvent);
const QUEUE: TypeConstraint = declared_by(Op::TypeQueue);
const COPIED: TypeConstraint = NUMBERS.behind(&[Class::Workgroup, Class::CrossWorkgroup]);

pub(super) const RULES: &[Row] = rules! { Op:
    ReadPipe | WritePipe (PIPE, PACKET, INT32, INT32) -> INT32, then direction;
    ReservedReadPipe | ReservedWritePipe (PIPE, RESERVATION, INT32, PACKET, INT32, INT32) -> INT32, then direction;
    ReserveReadPipePackets | ReserveWritePipePackets (PIPE, INT32, INT32, INT32) -> RESERVATION, then direction;
    GroupReserveReadPipePackets | GroupReserveWritePipePackets (INT32, PIPE, INT32, INT32, INT32) -> RESERVATION,
        then direction;
    CommitReadPipe | CommitWritePipe (PIPE, RESERVATION, INT32, INT32), then direction;
    GroupCommitReadPipe | GroupCommitWritePipe (INT32, PIPE, RESERVATION, INT32, INT32), then direction;
    GetNumPipePackets | GetMaxPipePackets (PIPE, INT32, INT32) -> INT32, then direction;
    IsValidReserveId (RESERVATION) -> BOOL;
    ConstantPipeStorage -> declared_by(Op::TypePipeStorage);
    CreatePipeFromPipeStorage -> PIPE;

    GroupAsyncCopy (INT32, COPIED, COPIED, INT, INT, EVENT) -> EVENT, then async_copy;
    GroupWaitEvents (INT32, INT32, EVENT.behind(&[]));
    RetainEvent | ReleaseEvent | SetUserEventStatus (DEVICE_EVENT, INT32);
    CreateUserEvent -> DEVICE_EVENT;
    IsValidEvent (DEVICE_EVENT) -> BOOL;
    CaptureEventProfilingInfo (DEVICE_EVENT, INT32, POINTER);
    SizeOf -> INT;

    GetDefaultQueue -> QUEUE;
    BuildNDRange -> declared_by(Op::TypeStruct);
    EnqueueMarker (QUEUE, INT32) -> INT32;
    EnqueueKernel (QUEUE, INT32, VALUE, INT32, VALUE, VALUE, ANY, VALUE, INT, INT) -> INT32;
    GetKernelWorkGroupSize | GetKernelPreferredWorkGroupSizeMultiple | GetKernelMaxNumSubgroups
        (ANY, VALUE, INT, INT) -> INT;
    GetKernelNDrangeSubGroupCount | GetKernelNDrangeMaxSubGroupSize | GetKernelLocalSizeForSubgroupCount
        (VALUE, ANY, VALUE, INT, INT) -> INT;
};

fn direction(c: &Check) -> Result {
    use AccessQualifier as Access;
    let allowed: &[Access] = match c.op {
        Op::GetNumPipePackets | Op::GetMaxPipePackets => &[Access::ReadOnly, Access::WriteOnly],
        Op::ReadPipe | Op::ReservedReadPipe | Op::ReserveReadPipePackets | Op::CommitReadPipe => &[Access::ReadOnly],
        Op::GroupReserveReadPipePackets | Op::GroupCommitReadPipe => &[Access::ReadOnly],
        _ => &[Access::WriteOnly],
    };
    let follows_scope = c.op >= Op::GroupReserveReadPipePackets;
    let pipe = c.type_at(follows_scope.into())?;
    let is_allowed = c.word_at(pipe, 0).is_some_and(|access| allowed.contains(&Access(access)));
    ensure!(is_allowed, "pipe-access", "{} takes a pipe that is {}", c.op, alternatives(allowed.iter()));
    Ok(())
}

fn async_copy(c: &Check) -> Result {
    let target = memory::pointer_type(c, 1)?;
    let source = memory::pointer_type(c, 2)?;
    ensure!(
        target.pointee == source.pointee,
        "copy-type",
        "the target is {}, but the source is {}",
        target.pointee,
        source.pointee
    );
    ensure!(target.class != source.class, "storage-class", "the copy goes between Workgroup and CrossWorkgroup");
    c.expect(3, &c.size_type())?;
    c.expect(4, &c.size_type())
}
