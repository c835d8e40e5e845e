;; The fixed part of the module. Before it come the imports, and a table of functions and thunks.

(memory (export "memory") 4 16)
(global $heap (mut i32) (i32.const 0x20000))
(global $on_allocation (mut i32) (i32.const 0))
(global $answer (mut i32) (i32.const 4))

;; A step is a function's index, and above it that of the thunk for its signature.
;; A negative one is the complement of what to return.
(func $run (param $callback i32) (result i32) (local $step i32)
  (local.set $step (call $step (i32.const 0) (i64.extend_i32_u (local.get $callback))))
  (loop $next
    (if (i32.ge_s (local.get $step) (i32.const 0))
      (then
        (local.set $step (call $step (i32.const 1) (i64.extend_i32_s
          (call_indirect (param i32) (result i32)
            (i32.and (local.get $step) (i32.const 0xffff))
            (i32.shr_u (local.get $step) (i32.const 16))))))
        (br $next))))
  (i32.xor (local.get $step) (i32.const -1)))

(func (export "_start") (drop (call $run (i32.const 0))))

(func $grow (param i32) (drop (memory.grow (local.get 0))))
(func $move_heap (param i32) (global.set $heap (local.get 0)))
(func $hook_allocator (param i32) (global.set $on_allocation (local.get 0)))
(func $answer_callbacks (param i32) (global.set $answer (local.get 0)))

;; A guest's allocator may itself call MPI.
(func $hook
  (if (global.get $on_allocation) (then (drop (call $run (global.get $on_allocation))))))

(func (export "gangway_alloc") (param $len i32) (result i32)
  (call $hook)
  (if (i32.gt_u (local.get $len) (i32.const 0x10000)) (then (return (i32.const 0))))
  (global.get $heap)
  (global.set $heap (i32.add (global.get $heap) (local.get $len))))
(func (export "gangway_free") (param i32) (call $hook))
(func (export "gangway_working_directory") (result i32) (call $hook) (i32.const 0))

(func (export "gangway_call_user_op") (param i32 i32 i32 i32 i32) (drop (call $run (local.get 0))))
(func (export "gangway_call_errhandler") (param i32 i32 i32) (drop (call $run (local.get 0))))
(func (export "gangway_call_copy_attr") (param i32 i32 i32 i32 i32 i32 i32) (result i32)
  (i32.store (local.get 6) (global.get $answer))
  (call $run (local.get 0)))
(func (export "gangway_call_datarep_extent") (param i32 i32 i32 i32) (result i32)
  (i32.store (local.get 2) (global.get $answer))
  (call $run (local.get 0)))
(func (export "gangway_call_datarep_conversion") (param i32 i32 i32 i32 i32 i32) (result i32)
  (call $run (local.get 0)))
(func (export "gangway_call_delete_attr") (param i32 i32 i32 i32 i32) (result i32)
  (call $run (local.get 0)))
(func (export "gangway_call_request_query") (export "gangway_call_request_cancel")
  (param i32 i32 i32) (result i32)
  (call $run (local.get 0)))
(func (export "gangway_call_request_free") (param i32 i32) (result i32) (call $run (local.get 0)))
