/* Once unused functions are dropped, a section for each of the others would only fill the archive with names. */
SECTIONS {
  .text 0 : { *(.text .text.*) }
  .rodata 0 : { *(.rodata .rodata.*) }
  .gcc_except_table 0 : { *(.gcc_except_table .gcc_except_table.*) }
  .data.rel.ro 0 : { *(.data.rel.ro .data.rel.ro.*) }
  .data 0 : { *(.data .data.*) }
  .bss 0 : { *(.bss .bss.*) }
  /* Nothing refers to these, but exceptions and constructors need them. */
  .eh_frame 0 : { KEEP(*(.eh_frame)) }
  .init_array 0 : { KEEP(*(.init_array)) }
}
