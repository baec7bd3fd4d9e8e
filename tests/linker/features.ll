; What LLVM makes sections and relocations for. The entry stores 1, 2, 3, ... if each is linked rightly.
@byte = internal constant [2 x i8] [i8 9, i8 1]
@short = internal constant [2 x i16] [i16 9, i16 2]
@word = internal constant [2 x i32] [i32 9, i32 3]
@long = internal constant [2 x i64] [i64 9, i64 4]
@vector = internal constant <2 x i64> <i64 9, i64 5>
@text = private unnamed_addr constant [3 x i8] c"\09\06\00"
@shared_variable = constant i64 7
@eight = internal constant [2 x i64] [i64 9, i64 8]
@pointers = internal constant [2 x ptr] [ptr @long, ptr getelementptr (i64, ptr @eight, i64 1)]
@aligned = internal constant i64 9, align 4096
@zeros = internal global [20000 x i64] zeroinitializer

define i64 @shared_function() noinline {
  ret i64 11
}

define internal i64 @tail_call() noinline {
  %result = tail call i64 @second_object()
  ret i64 %result
}

declare i64 @second_object()

define internal i64 @jump_table(i64 %case) noinline {
  switch i64 %case, label %other [i64 0, label %a  i64 1, label %b  i64 2, label %c  i64 3, label %d  i64 4, label %e
                                  i64 5, label %f  i64 6, label %g  i64 7, label %h  i64 8, label %a  i64 9, label %c
                                  i64 10, label %e  i64 11, label %g  i64 12, label %b  i64 13, label %d]
a: ret i64 -1
b: ret i64 13
c: ret i64 -3
d: ret i64 -4
e: ret i64 -5
f: ret i64 -6
g: ret i64 -7
h: ret i64 -8
other: ret i64 -9
}

define internal void @put(ptr %numbers, i64 %place, i64 %number) noinline {
  %at = getelementptr i64, ptr %numbers, i64 %place
  store i64 %number, ptr %at
  ret void
}

define void @cruller_entry(ptr %numbers) {
  %byte = load volatile i8, ptr getelementptr (i8, ptr @byte, i64 1)
  %one = zext i8 %byte to i64
  call void @put(ptr %numbers, i64 0, i64 %one)
  %short = load volatile i16, ptr getelementptr (i16, ptr @short, i64 1)
  %two = zext i16 %short to i64
  call void @put(ptr %numbers, i64 1, i64 %two)
  %word = load volatile i32, ptr getelementptr (i32, ptr @word, i64 1)
  %three = zext i32 %word to i64
  call void @put(ptr %numbers, i64 2, i64 %three)
  %four = load volatile i64, ptr getelementptr (i64, ptr @long, i64 1)
  call void @put(ptr %numbers, i64 3, i64 %four)
  %vector = load volatile <2 x i64>, ptr @vector
  %five = extractelement <2 x i64> %vector, i64 1
  call void @put(ptr %numbers, i64 4, i64 %five)
  %in_text = getelementptr i8, ptr @text, i64 %one
  %letter = load i8, ptr %in_text
  %six = zext i8 %letter to i64
  call void @put(ptr %numbers, i64 5, i64 %six)
  %seven = load volatile i64, ptr @shared_variable
  call void @put(ptr %numbers, i64 6, i64 %seven)
  %in_table = getelementptr ptr, ptr @pointers, i64 %one
  %pointer = load ptr, ptr %in_table
  %eight = load i64, ptr %pointer
  call void @put(ptr %numbers, i64 7, i64 %eight)

  %cell = alloca i64
  store volatile ptr @aligned, ptr %cell
  %address = load volatile i64, ptr %cell
  %misalignment = and i64 %address, 4095
  %aligned = load volatile i64, ptr @aligned
  %nine = add i64 %aligned, %misalignment
  call void @put(ptr %numbers, i64 8, i64 %nine)
  %zero = load volatile i64, ptr getelementptr (i64, ptr @zeros, i64 19999)
  %ten = add i64 %zero, 10
  call void @put(ptr %numbers, i64 9, i64 %ten)
  %eleven = call i64 @shared_function()
  call void @put(ptr %numbers, i64 10, i64 %eleven)
  %twelve = call i64 @tail_call()
  call void @put(ptr %numbers, i64 11, i64 %twelve)
  %thirteen = call i64 @jump_table(i64 %one)
  call void @put(ptr %numbers, i64 12, i64 %thirteen)
  %real = sitofp i64 %one to double
  %product = fmul double %real, 14.123456789
  %fourteen = fptosi double %product to i64
  call void @put(ptr %numbers, i64 13, i64 %fourteen)

  %fifteenth = getelementptr i64, ptr %numbers, i64 14
  call void @llvm.memset(ptr %fifteenth, i8 15, i64 %one, i1 false)
  store i64 16, ptr %cell
  %sixteenth = getelementptr i64, ptr %numbers, i64 15
  call void @llvm.memcpy(ptr %sixteenth, ptr %cell, i64 %eight, i1 false)
  store i64 17, ptr %cell
  %seventeenth = getelementptr i64, ptr %numbers, i64 16
  call void @llvm.memmove(ptr %seventeenth, ptr %cell, i64 %eight, i1 false)
  ret void
}
