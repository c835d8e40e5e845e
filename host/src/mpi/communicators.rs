//! Communicators.

use std::cell::Cell;
use std::rc::Rc;

use gangway_abi::constants::*;
use gangway_mpi::{Comm, Likeness, Mark};

use super::call::{Call, Pointer};
use super::fault::{Fault, Result, require};
use super::groups::likeness_code;
use super::point_to_point::checked_tag;
use super::topology::Topology;

pub(super) struct Communicator {
    pub comm: Comm,
    pub errhandler: Cell<i32>,
    pub topology: Option<Rc<Topology>>,
}

impl Communicator {
    pub fn new(comm: Comm) -> Self {
        Self {
            comm,
            errhandler: Cell::new(MPI_ERRORS_ARE_FATAL),
            topology: None,
        }
    }
}

impl Call<'_> {
    /// A new communicator inherits the error handler of the one that the call was made on.
    pub(super) fn comm_handle(
        &self,
        comm: Option<Comm>,
        topology: Option<Rc<Topology>>,
    ) -> Result<i32> {
        let Some(comm) = comm else {
            return Ok(MPI_COMM_NULL);
        };
        self.rank.communicators.insert(Communicator {
            comm,
            errhandler: Cell::new(self.blame.errhandler),
            topology,
        })
    }

    fn intercomm(&mut self, handle: i32) -> Result<Comm> {
        let comm = self.comm(handle)?;
        require(
            comm.is_inter(),
            MPI_ERR_COMM,
            "it is not an intercommunicator",
        )?;
        Ok(comm)
    }
}

fn hand_out(call: &Call, at: Pointer, comm: Option<Comm>) -> Result {
    call.write(at, call.comm_handle(comm, None)?)
}

pub(super) fn rank(call: &mut Call, comm: i32, rank: Pointer) -> Result {
    let comm = call.comm(comm)?;
    call.write(rank, comm.rank() as i32)
}

pub(super) fn size(call: &mut Call, comm: i32, size: Pointer) -> Result {
    let comm = call.comm(comm)?;
    call.write(size, comm.size() as i32)
}

pub(super) fn group(call: &mut Call, comm: i32, group: Pointer) -> Result {
    let comm = call.comm(comm)?;
    call.hand_out_group(group, comm.group().clone())
}

pub(super) fn test_inter(call: &mut Call, comm: i32, flag: Pointer) -> Result {
    let comm = call.comm(comm)?;
    call.write_flag(flag, comm.is_inter())
}

pub(super) fn remote_size(call: &mut Call, comm: i32, size: Pointer) -> Result {
    let comm = call.intercomm(comm)?;
    call.write(size, comm.peers().size() as i32)
}

pub(super) fn remote_group(call: &mut Call, comm: i32, group: Pointer) -> Result {
    let comm = call.intercomm(comm)?;
    call.hand_out_group(group, comm.peers().clone())
}

pub(super) fn compare(call: &mut Call, first: i32, second: i32, result: Pointer) -> Result {
    let (other, one) = (call.comm(second)?, call.comm(first)?);
    let (groups, peers) = (
        one.group().compare(other.group()),
        one.peers().compare(other.peers()),
    );
    let code = match groups.max(peers) {
        Likeness::Identical if first != second => MPI_CONGRUENT,
        likeness => likeness_code(likeness),
    };
    call.write(result, code)
}

/// They are taken together, since a callback may give the handle to another communicator meanwhile.
fn with_topology(call: &mut Call, handle: i32) -> Result<(Comm, Option<Rc<Topology>>)> {
    call.with_communicator(handle, |it| (it.comm.clone(), it.topology.clone()))
}

/// Gives `made` a handle, with the attributes of `original`.
fn hand_out_duplicate(
    call: &mut Call,
    original: i32,
    made: Comm,
    topology: Option<Rc<Topology>>,
    new: Pointer,
) -> Result {
    call.write(new, MPI_COMM_NULL)?;
    let handle = call.comm_handle(Some(made), topology)?;
    if let Err(fault) = call.copy_attributes(original, handle) {
        call.rank.communicators.remove(handle)?;
        return Err(fault);
    }
    call.write(new, handle)
}

pub(super) fn dup(call: &mut Call, handle: i32, new: Pointer) -> Result {
    let (comm, topology) = with_topology(call, handle)?;
    call.declare(&comm);
    let made = call.finish(comm.duplicate())?;
    hand_out_duplicate(call, handle, made, topology, new)
}

pub(super) fn dup_with_info(call: &mut Call, handle: i32, info: i32, new: Pointer) -> Result {
    call.comm(handle)?;
    call.hints(info)?;
    dup(call, handle, new)
}

pub(super) fn idup(call: &mut Call, handle: i32, new: Pointer, request: Pointer) -> Result {
    let (comm, topology) = with_topology(call, handle)?;
    call.declare(&comm);
    let (made, ready) = comm.begin_duplicate();
    let started = call.rank.port.spawn(ready);
    hand_out_duplicate(call, handle, made, topology, new)?;
    call.hand_out(request, started, Mark::ANY)
}

pub(super) fn split(call: &mut Call, comm: i32, colour: i32, key: i32, new: Pointer) -> Result {
    let comm = call.comm(comm)?;
    if colour < 0 && colour != MPI_UNDEFINED {
        return Err(Fault::new(
            MPI_ERR_ARG,
            format_args!("the colour {colour} is negative"),
        ));
    }
    call.declare(&comm);
    let made = call.finish(comm.split(u32::try_from(colour).ok(), key))?;
    hand_out(call, new, made)
}

pub(super) fn split_type(
    call: &mut Call,
    comm: i32,
    kind: i32,
    key: i32,
    _info: i32,
    new: Pointer,
) -> Result {
    call.comm(comm)?;
    match kind {
        MPI_COMM_TYPE_SHARED => split(call, comm, call.rank.port.node() as i32, key, new),
        MPI_UNDEFINED => split(call, comm, MPI_UNDEFINED, key, new),
        _ => Err(Fault::new(
            MPI_ERR_ARG,
            format_args!("{kind} is not a split type"),
        )),
    }
}

pub(super) fn create(call: &mut Call, comm: i32, group: i32, new: Pointer) -> Result {
    let (comm, group) = (call.comm(comm)?, call.group(group)?);
    call.declare(&comm);
    let made = call.finish(comm.create(&group))?;
    hand_out(call, new, made)
}

pub(super) fn create_group(
    call: &mut Call,
    comm: i32,
    group: i32,
    tag: i32,
    new: Pointer,
) -> Result {
    let (comm, group) = (call.intracomm(comm)?, call.group(group)?);
    let made = call.finish(comm.create_group(&group, checked_tag(tag)?))?;
    hand_out(call, new, made)
}

pub(super) fn intercomm_create(
    call: &mut Call,
    local: i32,
    local_leader: i32,
    bridge: i32,
    remote_leader: i32,
    tag: i32,
    new: Pointer,
) -> Result {
    let (comm, blame) = (call.intracomm(local)?, call.blame);
    let leader = comm.group().check(local_leader.into())?;
    // The bridge and the rank in it matter to the leader alone.
    let bridge = (comm.rank() == leader)
        .then(|| call.comm(bridge))
        .transpose()?;
    call.blame = blame;
    let bridge = match &bridge {
        Some(bridge) => Some((bridge, bridge.peers().check(remote_leader.into())?)),
        None => None,
    };
    call.declare(&comm);
    let made = call.finish(comm.connect(leader, bridge, checked_tag(tag)?))?;
    hand_out(call, new, Some(made))
}

pub(super) fn intercomm_merge(call: &mut Call, comm: i32, high: i32, new: Pointer) -> Result {
    let comm = call.intercomm(comm)?;
    call.declare(&comm);
    let made = call.finish(comm.merge(high != 0))?;
    hand_out(call, new, made)
}

pub(super) fn free(call: &mut Call, comm: Pointer) -> Result {
    let handle = call.read(comm)?;
    call.comm(handle)?;
    call.rank.communicators.with(handle, |_| ())?;
    call.strip(handle)?;
    call.rank.communicators.remove(handle)?;
    call.write(comm, MPI_COMM_NULL)
}

/// Once every rank has come, every message that was to be received has been.
pub(super) fn disconnect(call: &mut Call, at: Pointer) -> Result {
    let comm = call.comm(call.read(at)?)?;
    call.declare(&comm);
    call.finish(comm.barrier())?;
    free(call, at)
}

/// No job was spawned by another.
pub(super) fn get_parent(call: &mut Call, parent: Pointer) -> Result {
    call.write(parent, MPI_COMM_NULL)
}
