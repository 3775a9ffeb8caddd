//! A kernel in Rust:
//!
//!   rustc --edition 2021 --crate-type lib -O -C panic=abort --emit llvm-bc kernel.rs
//!   tgt compile kernel.bc --kernel look_up -o kernel.o
#![no_std]

use core::slice;

extern "C" {
    fn tgt_global_id(axis: i32) -> i64;
}

/// Replaces each of `count` keys with its entry in the table. A key beyond the table panics, which
/// fails the launch.
///
/// # Safety
/// `keys` must hold `count` elements, and `table` must hold `table_len`.
#[no_mangle]
pub unsafe extern "C" fn look_up(keys: *mut u32, count: usize, table: *const u32, table_len: usize) {
    let i = tgt_global_id(0) as usize;
    if i < count {
        let key = &mut *keys.add(i);
        *key = slice::from_raw_parts(table, table_len)[*key as usize];
    }
}
