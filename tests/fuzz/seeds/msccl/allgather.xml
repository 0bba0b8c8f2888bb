<algo name="swap" proto="LL" nchunksperloop="4" ngpus="2" coll="allgather" inplace="1" outofplace="1" minBytes="8" maxBytes="4096">
  <gpu id="0">
    <copy i_off="0" o_off="0"/>
    <copy i_off="1" o_off="1"/>
    <tb id="0" recv="1" chan="1"><step s="0" type="r" dstbuf="o" dstoff="2" cnt="2"/></tb>
    <tb id="1" send="1" chan="0"><step s="0" type="s" srcbuf="i" srcoff="0" cnt="2"/></tb>
  </gpu>
  <gpu id="1">
    <tb id="0" recv="0" chan="0"><step s="0" type="r" dstbuf="o" dstoff="0" cnt="2"/></tb>
    <tb id="1" send="0" chan="1">
      <step s="0" type="nop" cnt="0" depid="2" deps="0"/>
      <step s="1" type="s" srcbuf="o" srcoff="2" cnt="2"/>
    </tb>
    <tb id="2"><step s="0" type="cpy" srcbuf="i" srcoff="0" dstbuf="o" dstoff="2" cnt="2"/></tb>
  </gpu>
</algo>
