//! Launches the kernel of kernel.rs through the C API:
//!
//!   rustc --edition 2021 main.rs -C link-arg=kernel.o -C link-arg=-ltarget
use std::ffi::{c_void, CStr};
use std::mem::{size_of, size_of_val};
use std::os::raw::c_char;

#[repr(C)]
struct Arg {
    data: *const c_void,
    size: usize,
}

#[repr(C)]
struct Grid {
    size: u32,
    shared_bytes: u32,
    groups: [u32; 3],
    group_size: [u32; 3],
}

const BLOCKING_STREAM_OF_DEVICE_0: u64 = 1 << 63;
const MAP_TO: u8 = 1;
const MAP_TOFROM: u8 = 3;
const MAP_NONE: u8 = 4;

extern "C" {
    static tgt_kernel_look_up: c_void;
    fn tgt_error_message() -> *const c_char;
    fn tgt_launch_mapped(
        stream: u64,
        kernel: *const c_void,
        grid: *const Grid,
        args: *const Arg,
        directions: *const u8,
        arg_count: usize,
    ) -> i32;
}

fn arg<T: ?Sized>(data: *const T, size: usize) -> Arg {
    Arg { data: data.cast(), size }
}

fn look_up(keys: &mut [u32], table: &[u32]) -> Result<(), String> {
    let (count, table_len) = (keys.len(), table.len());
    let key_bytes = size_of_val(keys);
    let args = [
        arg(keys.as_mut_ptr(), key_bytes),
        arg(&count, size_of::<usize>()),
        arg(table, size_of_val(table)),
        arg(&table_len, size_of::<usize>()),
    ];
    let directions = [MAP_TOFROM, MAP_NONE, MAP_TO, MAP_NONE];
    let grid = Grid {
        size: size_of::<Grid>() as u32,
        shared_bytes: 0,
        groups: [(count as u32 + 63) / 64, 1, 1],
        group_size: [64, 1, 1],
    };
    // The arguments match the kernel's signature, which the runtime checks too.
    unsafe {
        match tgt_launch_mapped(
            BLOCKING_STREAM_OF_DEVICE_0,
            &tgt_kernel_look_up,
            &grid,
            args.as_ptr(),
            directions.as_ptr(),
            args.len(),
        ) {
            0 => Ok(()),
            _ => Err(CStr::from_ptr(tgt_error_message()).to_string_lossy().into_owned()),
        }
    }
}

fn main() -> Result<(), String> {
    let primes = [2, 3, 5, 7, 11];
    let mut keys = [4, 0, 2];
    look_up(&mut keys, &primes)?;
    println!("{keys:?}");
    println!("{:?}", look_up(&mut [5], &primes));
    Ok(())
}
