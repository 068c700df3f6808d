" A script of tns is known by its suffix or by its first line.
autocmd BufNewFile,BufRead *.tns setlocal filetype=tns
autocmd BufRead * if getline(1) =~# '^#!.*[/ ]tns\%(\s\|$\)' | setlocal filetype=tns | endif
