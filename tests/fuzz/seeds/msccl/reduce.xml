<algo name="chain" proto="LL128" nchunksperloop="1" ngpus="3" coll="reduce" root="2" inplace="0">
  <gpu id="0"><tb id="0" send="1"><step s="0" type="s" srcbuf="i" srcoff="0"/></tb></gpu>
  <gpu id="1"><tb id="0" send="2" recv="0"><step s="0" type="rrs" srcbuf="i" srcoff="0"/></tb></gpu>
  <gpu id="2"><tb id="0" recv="1"><step s="0" type="rrc" srcbuf="i" srcoff="0" dstbuf="o" dstoff="0"/></tb></gpu>
</algo>
