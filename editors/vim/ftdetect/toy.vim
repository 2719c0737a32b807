autocmd BufNewFile,BufRead *.toy,*.chpl setfiletype toy
