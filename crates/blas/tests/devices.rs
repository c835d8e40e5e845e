//! Every device that this machine has, through the interface that they share.

use std::ops::Range;
use std::sync::Barrier;

use gangway_blas::device::{
    Array, Cpu, Device, DeviceError, Mirror, Result, Ticket, Work, discover, open, self_test,
};
use gangway_blas::{Blas, Team};
use gangway_wire::gpu::{Api, DeviceId, DeviceInfo};

fn cpu(threads: usize) -> Cpu {
    Cpu::new(Blas::load(None).unwrap(), Team::new(threads).unwrap())
}

/// The devices whose libraries are installed.
fn installed() -> Vec<DeviceInfo> {
    let mut devices = discover();
    if devices.is_empty() {
        eprintln!("skipped: there is no CUDA or OpenCL device");
    }
    devices.retain(|info| match open(info.id) {
        Err(DeviceError::Unavailable(cause)) => {
            eprintln!("skipped: {cause}");
            false
        }
        _ => true,
    });
    devices
}

#[test]
fn the_processor_passes_the_self_test() {
    for threads in [1, 3] {
        self_test(&mut cpu(threads)).unwrap();
    }
}

#[test]
fn every_device_passes_the_self_test_on_several_threads_at_once() {
    const THREADS: usize = 4;
    for DeviceInfo { id, .. } in installed() {
        let start = Barrier::new(THREADS);
        let rank = || {
            start.wait();
            let mut device = open(id).unwrap();
            // The second round uses a device that was cleared.
            self_test(device.as_mut()).unwrap();
            self_test(device.as_mut()).unwrap();
        };
        std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(rank))));
    }
}

/// Large enough that OpenCL cuts it both ways, and that CLBlast turns to its other kernel.
#[test]
fn a_large_product_is_exact_in_whole_numbers() {
    let (rows, columns, depth, stride) = (4131, 4203, 200, 4211);
    let entry = |row: usize, column: usize| ((row * stride + column) % 13) as f64;
    for DeviceInfo { id, .. } in installed() {
        let mut device = open(id).unwrap();
        let len = (rows + 2 * depth) * stride;
        let mut mirror = device.allocate_mirror(len).unwrap();
        let all = mirror.array.tile(0, rows + 2 * depth, stride, stride);
        let work = Work::SubtractProduct {
            a: all.rows(0..depth).columns(0..rows),
            b: all.rows(depth..2 * depth).columns(0..columns),
            c: all.rows(2 * depth..2 * depth + rows).columns(0..columns),
        };
        // SAFETY: the host writes before the upload, and reads once the download is done.
        let numbers = unsafe {
            for (place, number) in mirror.host.as_mut().iter_mut().enumerate() {
                *number = entry(0, place);
            }
            device.upload(mirror, 0..len).unwrap();
            device.submit(work).unwrap();
            let done = device.download(mirror, 0..len).unwrap();
            device.wait(done).unwrap();
            mirror.host.as_ref()
        };
        // The entries repeat every 13 columns, so there are few distinct sums.
        let sum = |i, j| (0..depth).map(|k| entry(k, i) * entry(depth + k, j)).sum();
        let sums: [[f64; 13]; 13] = std::array::from_fn(|i| std::array::from_fn(|j| sum(i, j)));
        for (i, row) in numbers.chunks(stride).skip(2 * depth).enumerate() {
            for (j, &found) in row.iter().enumerate() {
                let product = if j < columns {
                    sums[i % 13][j % 13]
                } else {
                    0.0
                };
                assert_eq!(found, entry(2 * depth + i, j) - product, "{id}: {i}, {j}");
            }
        }
    }
}

#[test]
fn too_large_an_array_is_refused_and_the_device_carries_on() {
    for DeviceInfo { id, .. } in installed() {
        let mut device = open(id).unwrap();
        let refusal = device.allocate(1 << 44).unwrap_err();
        assert!(matches!(refusal, DeviceError::NoMemory { .. }), "{refusal}");
        assert!(refusal.to_string().contains(&id.to_string()), "{refusal}");
        device.allocate_mirror(1000).unwrap();
    }
}

#[test]
fn a_device_is_what_was_discovered() {
    for info in installed() {
        let device = open(info.id).unwrap();
        eprintln!("{}: {}", info.id, device.description());
        assert!(device.description().starts_with(&info.name));
        assert!((1..info.memory.0).contains(&device.capacity().unwrap()));
        let is_pocl_on_a_processor = ["pthread-", "cpu-"]
            .iter()
            .any(|start| info.name.starts_with(start));
        assert!(!(info.is_gpu && is_pocl_on_a_processor));
    }
}

#[test]
fn a_missing_device_is_refused() {
    for api in [Api::Cuda, Api::OpenCl] {
        let refusal = open(DeviceId { api, index: 999 }).err().unwrap();
        eprintln!("{refusal}");
        assert!(matches!(refusal, DeviceError::Unavailable(_)), "{refusal}");
    }
}

/// The processor, except that it leaves out one kind of work.
struct Forgetful(Cpu, &'static str);

impl Device for Forgetful {
    unsafe fn submit(&mut self, work: Work) -> Result<()> {
        if format!("{work:?}").starts_with(&format!("{} ", self.1)) {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.0.submit(work) }
    }

    fn description(&self) -> &str {
        self.0.description()
    }

    fn is_asynchronous(&self) -> bool {
        false
    }

    fn capacity(&self) -> Option<u64> {
        None
    }

    fn allocate(&mut self, len: usize) -> Result<Array> {
        self.0.allocate(len)
    }

    fn allocate_mirror(&mut self, len: usize) -> Result<Mirror> {
        self.0.allocate_mirror(len)
    }

    fn clear(&mut self) -> Result<()> {
        self.0.clear()
    }

    unsafe fn upload(&mut self, _: Mirror, _: Range<usize>) -> Result<()> {
        Ok(())
    }

    unsafe fn download(&mut self, _: Mirror, _: Range<usize>) -> Result<Ticket> {
        self.0.fence()
    }

    fn fence(&mut self) -> Result<Ticket> {
        self.0.fence()
    }

    fn wait(&mut self, ticket: Ticket) -> Result<()> {
        self.0.wait(ticket)
    }
}

#[test]
fn the_self_test_names_the_work_that_went_wrong() {
    for (kind, named) in [
        ("SubtractProduct", "SubtractProduct"),
        ("SolveUnitLower", "SolveUnitLower"),
        ("MultiplyVector", "MultiplyVector"),
        ("Copy", "transfers"),
        ("Transpose", "Transpose"),
        ("CopyRows", "CopyRows"),
        ("SwapRows", "SwapRows"),
    ] {
        let failure = self_test(&mut Forgetful(cpu(1), kind)).unwrap_err();
        assert!(failure.to_string().contains(named), "{kind}: {failure}");
    }
}
