# The Wasm exceptions that longjmp and C++'s throw use.
.globl __c_longjmp
.tagtype __c_longjmp i32
__c_longjmp:

.globl __cpp_exception
.tagtype __cpp_exception i32
__cpp_exception:
